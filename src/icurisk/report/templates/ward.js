"use strict";
const MINUTE = 60000, OUT_OF_DATE = 120, RELOAD = 5;
const opened = Date.now();

function inWords(minutes) {
  if (minutes < 120) return Math.floor(minutes) + " min";
  return minutes < 48 * 60 ? Math.floor(minutes / 60) + " hours" : Math.floor(minutes / 1440) + " days";
}

function showAges() {
  const warning = document.getElementById("stale");
  let oldest = 0;
  for (const name of ["data", "made"]) {
    const time = document.getElementById(name);
    if (!time) continue;
    const minutes = (Date.now() - Date.parse(time.dateTime)) / MINUTE;
    const age = minutes < -5 ? "later than this device's clock" : inWords(Math.max(minutes, 0)) + " ago";
    document.getElementById(name + "-age").textContent = " (" + age + ")";
    oldest = Math.max(oldest, minutes);
  }
  warning.hidden = oldest < OUT_OF_DATE;
  warning.textContent = "Out of date: these risks are " + inWords(oldest) + " old.";
}

showAges();
document.addEventListener("visibilitychange", showAges);
setInterval(() => {
  showAges();
  // The file may have been written again, but a reader must not lose the stay that is open.
  if (Date.now() - opened > RELOAD * MINUTE && !document.querySelector("details[open]")) location.reload();
}, MINUTE / 2);
