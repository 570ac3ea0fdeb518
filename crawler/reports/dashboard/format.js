// Words, numbers and elements. Text enters the page only through `element`, and so always as text.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const byId = (id) => document.getElementById(id);
const fill = (id, ...children) => byId(id).replaceChildren(...children.filter(Boolean));
const sum = (numbers) => numbers.reduce((total, each) => total + (each ?? 0), 0);

const number = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 2 : 0 });
const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
const moment = (utc) => new Date(utc * 1000).toISOString().slice(0, 19).replace("T", " ");

function duration(seconds) {
  const [unit, name] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([unit]) => seconds >= 2 * unit) ?? [];
  return unit ? `${number(Math.round(seconds / unit))} ${name}` : `${number(seconds)} s`;
}

function size(bytes) {
  const [unit, name] = [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"]].find(([unit]) => bytes >= unit) ?? [1, "B"];
  return `${Number((bytes / unit).toFixed(1))} ${name}`;
}

const ERRORS = ["missing", "refused", "failed", "too-large"];
const TONES = ["good", "moved", "held", "bad", "waiting"];

function toneOf(state) {
  const tones = { fetched: "good", unchanged: "good", redirected: "moved", queued: "waiting" };
  return tones[state] ?? (ERRORS.includes(state) ? "bad" : "held");
}

const stateName = (state) => state.replaceAll("-", " ");
const statePill = (state) => element("span", `pill ${toneOf(state)}`, stateName(state));
