// Works the sum of models/equation/sums.py. A missing value is NaN.
"use strict";

const { inputs, groups, sum, calibration } = JSON.parse(document.getElementById("equation").textContent);
const { quantities, products, fill_slopes: fillSlopes } = sum;
const element = (id) => document.getElementById(id);
const fields = inputs.map((_, index) => element(`input-${index}`));
const total = (numbers) => numbers.reduce((a, b) => a + b, 0);
const cube = (distance) => Math.max(distance, 0) ** 3;
const rounded = (number) => String(Number(number.toPrecision(4)));

function measured(quantity, value) {
  if (Number.isNaN(value)) return NaN;
  if (quantity.kind === "missing") return 0;
  if (quantity.kind === "levels") return quantity.values[quantity.codes.indexOf(value)];
  let x = quantity.within ? Math.min(Math.max(value, quantity.within[0]), quantity.within[1]) : value;
  if ("log_after" in quantity) x = Math.log(x + quantity.log_after);
  if (quantity.asinh) x = Math.asinh((x - quantity.asinh[0]) / quantity.asinh[1]);
  if (quantity.tanh) x = Math.tanh((x - quantity.tanh[0]) / quantity.tanh[1]);
  const knots = quantity.knots;
  if (quantity.kind === "spline") {
    const [own, before, last] = [knots[quantity.knot], ...knots.slice(-2)];
    const tail = (last - own) * cube(x - before) - (before - own) * cube(x - last);
    return (cube(x - own) - tail / (last - before)) / (last - knots[0]) ** 2;
  }
  if (quantity.kind === "pieces") {
    const piece = knots.filter((knot) => knot <= x).length;
    const along = piece ? x - knots[piece - 1] : 0;
    return total(quantity.pieces[piece].map((coefficient, power) => coefficient * along ** power));
  }
  return x - (quantity.centre ?? 0);
}

// Gauss-Jordan elimination. The matrix is a positive definite one, rescaled, so it needs no pivots.
function solved(rows) {
  rows.forEach((pivot, i) => {
    for (const row of rows.filter((other) => other !== pivot)) {
      const factor = row[i] / pivot[i];
      pivot.forEach((entry, j) => { row[j] -= factor * entry; });
    }
  });
  return rows.map((row, i) => row[rows.length] / row[i]);
}

function filled(found) {
  const lacking = [...found.keys()].filter((i) => Number.isNaN(found[i]));
  const distances = found.map((value, i) => (Number.isNaN(value) ? 0 : value - quantities[i].fill));
  const moves = fillSlopes && solved(lacking.map((i) => [
    ...lacking.map((j) => Number(i === j) - fillSlopes[i][j]),
    total(distances.map((distance, j) => fillSlopes[i][j] * distance)),
  ]));
  return found.map((value, i) =>
    Number.isNaN(value) ? quantities[i].fill + (moves ? moves[lacking.indexOf(i)] : 0) : value);
}

// What each group of inputs adds to the log odds, before calibration.
function contributions(values) {
  const known = values.map((value, i) => (Number.isNaN(value) ? inputs[i].usual ?? NaN : value));
  const complete = filled(quantities.map((quantity) => measured(quantity, known[quantity.input])));
  return groups.map((group) => total(
    products
      .filter((product) => group.includes(quantities[product.of[0]].input))
      .map((product) => product.of.reduce((part, i) => part * complete[i], product.coefficient))));
}

const calibrated = (logOdds) => calibration.reduce(
  (x, step) => step.intercept + step.slope * x + (step.bend ? step.bend * Math.log1p(Math.exp(x)) : 0), logOdds);
const riskOf = (parts) => 1 / (1 + Math.exp(-calibrated(sum.intercept + total(parts))));

function percent(risk) {
  if (risk < 0.001) return "under 0.1\u00a0%";
  return risk > 0.999 ? "over 99.9\u00a0%" : `${(100 * risk).toFixed(1)}\u00a0%`;
}

// A field's value, with a `fault` that stops the calculation or a `caution` that does not.
function reading(entry, index) {
  const text = fields[index].value.trim().replace("\u2212", "-");
  if (text === "") return { value: NaN };
  if (entry.levels) return { value: Number(text) };
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { fault: `Write ${text.replace(",", "")} or ${text.replace(",", ".")}: the comma could mean either.` };
  }
  const value = Number(text.replace(",", "."));
  if (!/^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text) || !Number.isFinite(value)) {
    return { fault: "This is not a number. Type digits only, without a unit." };
  }
  if (entry.possible && (value < entry.possible[0] || value > entry.possible[1])) {
    return { fault: `This must be from ${entry.possible.map(rounded).join(" to ")}. Check the value and its unit.` };
  }
  const logged = quantities.find((q) => q.input === index && value + q.log_after <= 0);
  if (logged) return { fault: `This must be above ${rounded(-logged.log_after)}, since the model takes a logarithm.` };
  const [low, high] = [entry.low, entry.high].map(rounded).map(Number);
  if (entry.codes?.includes(value) || (!entry.codes && low <= value && value <= high)) return { value };
  if (entry.codes?.length === 2) return { fault: `This must be ${entry.codes.join(" or ")}.` };
  if (entry.codes) return { value, caution: `The training data held only ${entry.codes.join(", ")}.` };
  return { value, caution: "This is outside the training range. Check the value and its unit." };
}

function showDrivers(parts, values) {
  const typical = contributions(inputs.map((entry) => entry.typical));
  const usual = sum.intercept + total(typical);
  const changes = parts.map((part, i) => calibrated(usual + part - typical[i]) - calibrated(usual));
  const widest = Math.max(1, ...changes.map(Math.abs));
  const body = document.querySelector("#drivers tbody");
  body.replaceChildren();
  for (const i of [...changes.keys()].sort((a, b) => Math.abs(changes[b]) - Math.abs(changes[a]))) {
    const row = body.insertRow();
    row.insertCell().textContent = groups[i]
      .map((j) => inputs[j].name + (Number.isNaN(values[j]) ? " (not known)" : "")).join(" with ");
    const bar = row.insertCell().appendChild(document.createElement("div"));
    const width = (50 * Math.abs(changes[i])) / widest;
    bar.className = "bar";
    bar.style.width = `${width}%`;
    bar.style.marginLeft = `${changes[i] < 0 ? 50 - width : 50}%`;
    bar.style.background = changes[i] < 0 ? "#14639e" : "#c8402f";
    row.insertCell().textContent = `×\u00a0${Math.exp(changes[i]).toPrecision(3)}`;
  }
  element("typical-risk").textContent = percent(riskOf(typical));
}

function update() {
  const readings = inputs.map(reading);
  readings.forEach(({ fault, caution }, index) => {
    element(`input-${index}-message`).textContent = fault ?? caution ?? "";
    fields[index].setAttribute("aria-invalid", Boolean(fault));
  });
  const named = (test) => {
    const names = inputs.filter((entry, i) => test(readings[i], entry)).map((entry) => entry.name);
    return names.length > 5 ? `${names.slice(0, 4).join(", ")} and ${names.length - 4} more` : names.join(", ");
  };
  const values = readings.map(({ value }) => value);
  const faulty = named(({ fault }) => fault);
  const needed = named(({ value }, entry) => entry.required && Number.isNaN(value));
  const unknown = named(({ value }) => Number.isNaN(value));
  const unusual = named(({ caution }) => caution);
  let refusal = (faulty && `Correct ${faulty}.`) || (needed && `This model needs ${needed}.`);
  if (inputs.length && values.every(Number.isNaN)) refusal = "Type the patient's values.";
  const parts = refusal ? [] : contributions(values);
  if (!Number.isFinite(total(parts))) refusal = `Correct ${unusual}.`;

  element("drivers").hidden = Boolean(refusal);
  element("risk").textContent = refusal ? "No risk yet" : percent(riskOf(parts));
  element("risk").dataset.risk = refusal ? "" : riskOf(parts);
  element("status").textContent = refusal || [
    unusual && `Do not rely on this risk until you have checked ${unusual}.`,
    unknown ? `Not known: ${unknown}.` : "Every value is known.",
  ].join(" ");
  if (!refusal) showDrivers(parts, values);
}

function fillIn(valueOf) {
  inputs.forEach((entry, index) => {
    if (entry.levels) fields[index].selectedIndex = 1 + entry.levels.findIndex(({ code }) => code === valueOf(entry));
    else fields[index].value = valueOf(entry) === null ? "" : Number(valueOf(entry).toPrecision(6));
  });
  update();
}

document.addEventListener("input", update);
document.addEventListener("submit", (event) => event.preventDefault());
element("typical").addEventListener("click", () => fillIn((entry) => entry.typical));
element("clear").addEventListener("click", () => fillIn(() => null));
update();
