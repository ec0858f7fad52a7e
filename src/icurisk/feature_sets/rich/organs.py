"""The scales of organ failure, which `loop.py` applies at each step of the window.

They follow SOFA and SAPS II, but are continuous and use the latest reading, not the worst of a
day. They are inputs to a learner; `icurisk score` gives the published scores.
"""

URINE_HOURS = 12

# Points by value. Between two values, they are interpolated. `loop.py` relies on their order.
SCALES: dict[str, dict[float, float]] = {
    "GCS": {3: 4, 15: 0},
    "PaO2/FiO2": {50: 3, 400: 0},
    "Platelets": {20: 4, 50: 3, 100: 2, 150: 1, 200: 0},
    "Bilirubin": {0.8: 0, 1.2: 1, 2: 2, 6: 3, 12: 4},
    "BUN": {15: 0, 28: 1.5, 50: 3, 84: 4},
    "MeanBP": {55: 2, 75: 0},
    "Lactate": {1.5: 0, 3: 1, 8: 4},
    "HR": {40: 2, 60: 0, 85: 0, 140: 3},
    "Temp": {34: 3, 36.8: 0, 38: 0, 40: 2},
    "Na": {120: 2, 135: 0, 143: 0, 155: 2},
    "HCO3": {12: 3, 23: 0, 29: 0, 40: 1.5},
    "WBC": {1: 2.5, 4: 0, 11: 0, 30: 2.5},
    "Glucose": {50: 1.5, 75: 0, 130: 0, 300: 2},
    "Albumin": {1.8: 2, 3.3: 0},
    "RespRate": {20: 0, 35: 2},
    "Urine": {8: 4, 20: 3, 45: 0},  # Millilitres an hour, over `URINE_HOURS`.
}
