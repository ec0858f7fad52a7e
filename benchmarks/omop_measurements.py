"""Completes the OMOP demo with a `measurement` table, which is written from the MIMIC-IV demo.

The concepts are listed here, and not taken from icurisk's dictionary, so that they test it.
"""

import shutil

import polars as pl

CHARTED = {
    3027018: [220045],
    3004249: [220050, 225309],
    3012888: [220051, 225310],
    3027598: [220052, 225312],
    21492239: [220179],
    21492240: [220180],
    21492241: [220181],
    3024171: [220210, 224690],
    3020891: [223761, 223762],
    40762499: [220277],
    3020716: [223835],
    3025315: [226512, 224639],
    3036277: [226730],
    3016335: [220739],
    3008223: [223901],
    3009094: [223900],
    3004921: [223849],
    3022875: [220339],
    21490854: [224684, 224685],
}
URINE = {3014315: [226557, 226558, 226559, 226560, 226561, 226563, 226564, 226565, 226567, 226584]}
LABS = {
    3024561: [50862],
    3035995: [50863],
    3006923: [50861],
    3037278: [50868],
    3013721: [50878],
    3004809: [51144],
    3012501: [50802],
    3024128: [50885],
    3013682: [51006],
    3027114: [50907],
    3016723: [50912],
    3004501: [50931],
    3000483: [50809],
    3016293: [50882],
    3023314: [51221],
    3050746: [50810],
    3000963: [51222, 50811],
    3022217: [51237],
    3023103: [50971],
    3005456: [50822],
    3047181: [50813],
    3016436: [50954],
    3004905: [50956],
    3037511: [51244],
    3009744: [51249],
    3001420: [50960],
    3019550: [50983],
    3000285: [50824],
    3011904: [50970],
    3024929: [51265],
    3034426: [51274],
    3018677: [51275],
    3019897: [51277],
    3019800: [51003],
    3000905: [51301, 51300],
    3020716: [50816],
    3014576: [50902],
    3006906: [50893],
}
ARTERIAL = {3027801: [50821], 3027946: [50818], 3019977: [50820], 3016502: [50817]}
ANY_BLOOD = {3027315: [50821], 3013290: [50818], 3010421: [50820], 3013502: [50817]}
SPECIMEN = "52033"
# Other units keep only their source value, as they do where an ETL has not mapped them.
UNITS = {"mmHg": 8876, "mm Hg": 8876, "°F": 9289, "°C": 586323, "mg/dL": 8840, "mEq/L": 9557}


def _coded(rows, concepts):
    by_item = {str(item): concept for concept, items in concepts.items() for item in items}
    return rows.filter(pl.col("itemid").is_in(list(by_item))).select(
        "subject_id",
        measurement_concept_id=pl.col("itemid").replace_strict(by_item),
        measurement_datetime="charttime",
        value_as_number="valuenum",
        unit_concept_id=pl.col("valueuom").replace_strict(UNITS, default=0),
        unit_source_value="valueuom",
        value_source_value="value",
    )


def completed_omop(data, folder):
    """Copy `data`'s mimic-iv-demo-omop to `folder`, and add the table."""

    def read(name):
        return pl.read_csv(data / f"{name}.csv.gz", infer_schema=False)

    folder.mkdir(parents=True)
    for file in (data / "mimic-iv-demo-omop").glob("*.csv.gz"):
        shutil.copyfile(file, folder / file.name)
    labs = read("mimic-iv-demo/hosp/labevents")
    arterial = labs.filter(itemid=SPECIMEN, value="ART.")
    parts = [
        _coded(read("mimic-iv-demo/icu/chartevents"), CHARTED),
        _coded(read("mimic-iv-demo/icu/outputevents").with_columns(valuenum="value"), URINE),
        _coded(labs, LABS),
        _coded(labs.join(arterial, on="specimen_id", how="semi"), ARTERIAL),
        _coded(labs.join(arterial, on="specimen_id", how="anti"), ANY_BLOOD),
    ]
    people = read("mimic-iv-demo-omop/person").select("person_id", subject_id="person_source_value")
    rows = pl.concat(parts).join(people, on="subject_id", maintain_order="left")
    rows.drop("subject_id").write_csv(folder / "measurement.csv")
    return folder
