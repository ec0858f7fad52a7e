import io
import json
import zipfile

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
        ({"model": {"Popen": {"args": "true"}}}, "damaged"),
        ({"model": {"RiskModel": {}}}, "damaged"),
        ({"model": [1]}, "damaged"),
    ],
)
def test_a_newer_or_foreign_document_is_refused(logistic_file, tmp_path, entries, message):
    path = rewritten(logistic_file, tmp_path / "m.icurisk", with_document(**entries))
    with pytest.raises(InputError, match=rf"m\.icurisk.*{message}"):
        load_model(path)


def test_a_pickle_is_never_opened(logistic_file, tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object), allow_pickle=True)
    path = rewritten(
        logistic_file, tmp_path / "m", lambda m: m.update({"arrays/0.npy": pickled.getvalue()})
    )
    with pytest.raises(InputError, match="allow_pickle"):
        load_model(path)


def test_a_file_past_the_size_limit_is_refused(logistic_file, monkeypatch):
    monkeypatch.setattr("icurisk.models.model_file.MAX_UNPACKED_BYTES", 1000)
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
