import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from icurisk import InputError, load_model, save_model


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_STORED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return target


def with_document(**entries):
    def change(members):
        members["model.json"] = json.dumps(json.loads(members["model.json"]) | entries)

    return change


def test_a_loaded_model_saves_to_the_same_bytes(logistic_file, tmp_path):
    save_model(load_model(logistic_file), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == logistic_file.read_bytes()


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"format": 3}, "format 3.*Upgrade icurisk"),
        ({"model": {"part": "Popen", "args": "true"}}, "damaged.*unknown part, 'Popen'"),
        ({"model": {"part": "risk_model"}}, "damaged.*model lacks the field 'blend'"),
        ({"model": [1]}, "damaged.*model has the wrong type"),
        ({"format": 1, "model": {"Popen": {"args": "true"}}}, "damaged"),
    ],
)
def test_a_newer_or_foreign_document_is_refused(logistic_file, tmp_path, entries, message):
    path = rewritten(logistic_file, tmp_path / "m.icurisk", with_document(**entries))
    with pytest.raises(InputError, match=rf"m\.icurisk.*{message}"):
        load_model(path)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"hours": "48"}, r"model\.hours has the wrong type"),
        ({"extra": 1}, "model has an unknown field, 'extra'"),
        ({"reading": {"jobs": 99}}, r"model\.reading has an unknown field, 'jobs'"),
        ({"reading": {"variables": {"x": 1}}}, "damaged.*variables"),
        ({"feature_set": "future"}, "feature set 'future' is unknown. Upgrade"),
        ({"threshold": "nan"}, "threshold is not a risk"),
    ],
)
def test_a_wrong_field_is_named(logistic_file, tmp_path, fields, message):
    with zipfile.ZipFile(logistic_file) as archive:
        model = json.loads(archive.read("model.json"))["model"] | fields
    with pytest.raises(InputError, match=message):
        load_model(rewritten(logistic_file, tmp_path / "m", with_document(model=model)))


@pytest.mark.parametrize("summary", [{"measured": 2}, {"measured": 1, "sd": 1}])
def test_an_impossible_profile_is_refused(logistic_file, tmp_path, summary):
    model = load_model(logistic_file)
    profile = replace(model.profile, case_mix={"Age": summary})
    save_model(replace(model, profile=profile), tmp_path / "m")
    with pytest.raises(InputError, match="profile is impossible"):
        load_model(tmp_path / "m")


def test_a_model_that_could_not_be_loaded_is_not_saved(logistic_file, tmp_path):
    with pytest.raises(ValueError, match=r"model\.inputs\[0\] has the wrong type"):
        save_model(replace(load_model(logistic_file), inputs=(1,)), tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_a_pickle_is_never_opened(logistic_file, tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object), allow_pickle=True)
    path = rewritten(
        logistic_file, tmp_path / "m", lambda m: m.update({"arrays/0.npy": pickled.getvalue()})
    )
    with pytest.raises(InputError, match="allow_pickle"):
        load_model(path)


def test_a_file_past_the_size_limit_is_refused(logistic_file, monkeypatch):
    monkeypatch.setattr("icurisk.models.storage.model_file.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        load_model(logistic_file)


def test_a_damaged_file_is_refused_or_is_the_same_model(logistic_file, tmp_path):
    original, rng, refused = logistic_file.read_bytes(), np.random.default_rng(0), 0
    for trial in range(150):
        damaged = bytearray(original[: rng.integers(len(original))] if trial < 20 else original)
        if trial >= 20:
            damaged[rng.integers(len(damaged))] ^= 1 << rng.integers(8)
        (tmp_path / "m").write_bytes(damaged)
        try:
            save_model(load_model(tmp_path / "m"), tmp_path / "again")
        except InputError:
            refused += 1
        else:
            assert (tmp_path / "again").read_bytes() == original
    assert refused > 100


def test_a_document_that_lacks_any_one_part_is_refused(logistic_file, tmp_path):
    with zipfile.ZipFile(logistic_file) as archive:
        parts = json.loads(archive.read("model.json"))["model"]
    for lost in parts:
        rest = {name: part for name, part in parts.items() if name != lost}
        with pytest.raises(InputError, match="damaged"):
            load_model(rewritten(logistic_file, tmp_path / "m", with_document(model=rest)))


ODD_VALUES = [None, True, -1, 0, 10**30, 1e308, "nan", "", [], [[]], {}, {"array": 0}]
ODD_VALUES += [{"part": "blend"}, {"part": "pipeline", "steps": []}, {"tuple": []}, {"dict": []}]


def places(node):
    """Every container of a document, with each of its keys."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def mutate(members, rng):
    """Change one value of the document or one array, leaving the archive itself undamaged."""
    if rng.random() < 0.3:
        name = rng.choice([name for name in members if name != "model.json"])
        old, changed = np.load(io.BytesIO(members[name])), io.BytesIO()
        odd = [old[1:], old[:0], old[None], old.T, old.sum(), old.astype(str), old * np.nan]
        np.save(changed, [*odd, np.full(old.shape, 2**40)][rng.integers(len(odd) + 1)])
        members[name] = changed.getvalue()
        return
    document = json.loads(members["model.json"])
    every = list(places(document))
    (node, key), (other, other_key) = (every[i] for i in rng.integers(len(every), size=2))
    if rng.random() < 0.2:
        del node[key]
    else:
        choices = [*ODD_VALUES, json.loads(json.dumps(other[other_key]))]
        node[key] = choices[rng.integers(len(choices))]
    members["model.json"] = json.dumps(document)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["table-boosting", "table-recalibrated", "records-network"])
def test_a_tampered_file_is_refused_or_is_a_working_model(name, version, tmp_path):
    source = Path(__file__).parents[1] / "format-1" / f"{name}.icurisk"
    if version == 2:
        save_model(load_model(source), source := tmp_path / "format-2")
    rng, refused = np.random.default_rng(version), 0
    for _ in range(25):
        try:
            model = load_model(rewritten(source, tmp_path / "m", lambda m: mutate(m, rng)))
        except InputError:
            refused += 1
        else:
            assert 0 <= model.risk(np.zeros((1, len(model.columns)))).item() <= 1
    assert refused > 10
