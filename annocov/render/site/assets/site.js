// Shared by all pages: the theme and keyboard shortcuts. Project text is never inserted as HTML.
"use strict";

const annocov = {};
const getById = (id) => document.getElementById(id);
const siteRoot = document.documentElement.dataset.top;

function createElement(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Format `count / total`, rounded down. 100% means all, and 0% means none.
function formatPercent(count, total) {
  if (!total) return "-";
  if (count === total) return "100%";
  return `${(Math.max(Math.floor((count * 1000) / total), count ? 1 : 0) / 10).toFixed(1)}%`;
}

const buildDirectoryFragment = (directory) => `#in=${encodeURIComponent(directory)}`;
const formatNumber = (value) => value.toLocaleString("en");

// Store `theme`, if given, and return the stored theme. Some browsers deny storage to file: URLs.
function syncStoredTheme(theme) {
  try {
    if (theme) localStorage.setItem("annocov-theme", theme);
    return localStorage.getItem("annocov-theme");
  } catch {
    return theme;
  }
}
document.documentElement.dataset.theme = syncStoredTheme() ?? "";

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = syncStoredTheme(isDark ? "light" : "dark");
}

function initGapNavigation() {
  const gapLines = [...document.querySelectorAll(".stop")];
  const getTop = (node) => node.getBoundingClientRect().top;
  // Return the y coordinate of the target line if it is visible, otherwise the top of the viewport.
  function getCurrentY() {
    const viewportTop = document.querySelector(".sticky").getBoundingClientRect().bottom;
    const targetLine = document.querySelector(".code :target");
    return targetLine && getTop(targetLine) >= viewportTop && getTop(targetLine) < innerHeight ? getTop(targetLine) : viewportTop - 1;
  }
  function jumpToGap(isForward) {
    const currentY = getCurrentY();
    const gapLine = isForward
      ? (gapLines.find((line) => getTop(line) > currentY) ?? gapLines[0])
      : (gapLines.findLast((line) => getTop(line) < currentY) ?? gapLines.at(-1));
    location.replace(`#${gapLine.id}`);
    gapLine.focus();
    getById("place").textContent = `${gapLines.indexOf(gapLine) + 1} of ${gapLines.length}`;
  }
  for (const id of ["next", "previous"]) {
    getById(id).disabled = !gapLines.length;
    getById(id).addEventListener("click", () => jumpToGap(id === "next"));
  }
  document.querySelector(".code").addEventListener("click", ({ target }) => {
    if (target.tagName === "B") location.replace(`#${target.parentNode.id}`);
  });
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    getById("share").textContent = "Copied";
  } catch {
    prompt("The link to this task:", location.href);
  }
}

function initChart() {
  for (const dot of document.querySelectorAll("#trend circle")) {
    for (const type of ["focus", "pointerenter"]) {
      dot.addEventListener(type, () => (getById("reading").textContent = dot.textContent));
    }
  }
}

// Following the link would overwrite the view state in the URL fragment.
function skipToContent(event) {
  event.preventDefault();
  getById("main").focus();
}

const CONTROL_ID_BY_KEY = { "?": "help", "/": "search", f: "filter", d: "hide-done", j: "next", n: "next", k: "previous", p: "previous" };

document.addEventListener("keydown", (event) => {
  const control = getById(CONTROL_ID_BY_KEY[event.key]);
  const isSuppressed = event.target.type === "search" || getById("keys")?.open; // the dialog is absent while the page loads
  if (control && !isSuppressed && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    if (control.type === "search") control.focus();
    else control.click();
  }
});

document.addEventListener("DOMContentLoaded", () => {
  getById("theme").addEventListener("click", toggleTheme);
  getById("share")?.addEventListener("click", copyLink);
  getById("help").addEventListener("click", () => getById("keys").showModal());
  getById("skip").addEventListener("click", skipToContent);
  initChart();
  if (getById("next")) initGapNavigation();
});
