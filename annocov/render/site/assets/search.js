// Search for a function by any name that resolves to it, or by its file and line.
"use strict";

const RESULT_PAGE_SIZE = 20;
const ROOT_NAMESPACE = 0; // the namespace that holds the top-level packages

// Load data through a script element, since a file: URL cannot use fetch().
const dataPromises = {};
function loadData(name) {
  dataPromises[name] ??= new Promise((resolve, reject) => {
    const src = `${siteRoot}data-${name}.js`;
    if (annocov[name]) resolve();
    else document.head.append(createElement("script", { src, onload: resolve, onerror: () => reject(new Error(src)) }));
  });
  return dataPromises[name];
}

// Return the members of the module or class at index `namespace`, including inherited ones.
const memberCache = [];
function getMembers(namespace) {
  if (!memberCache[namespace]) {
    const [, , bases] = annocov.names[namespace];
    const byName = new Map();
    for (const owner of [namespace, ...bases]) {
      const [, members] = annocov.names[owner];
      for (const [name, functions, namespaces] of members) {
        if (!byName.has(name)) byName.set(name, { name, key: name.toLowerCase(), functions, namespaces, isInherited: owner !== namespace });
      }
    }
    memberCache[namespace] = [...byName.values()];
  }
  return memberCache[namespace];
}

// Resolve the dotted name `parts` from every namespace. Return a map from namespace index to full name.
function resolveNamespaces(parts) {
  let resolved = new Map(annocov.names.map(([name], namespace) => [namespace, name]));
  for (const part of parts) {
    const next = new Map();
    for (const [namespace, prefix] of resolved) {
      for (const member of getMembers(namespace).filter(({ key }) => key === part)) {
        const name = prefix ? `${prefix}.${member.name}` : member.name;
        for (const target of member.namespaces) {
          if (!next.has(target) || name.length < next.get(target).length) next.set(target, name);
        }
      }
    }
    resolved = next;
  }
  return resolved;
}

// Yield the index and full name of each function in namespace `parts` whose name starts with `namePrefix`.
function* iterFunctions(parts, namePrefix) {
  for (const [namespace, prefix] of resolveNamespaces(parts)) {
    for (const member of getMembers(namespace)) {
      // An inherited method matches only if the query names the subclass.
      if (!member.key.startsWith(namePrefix) || (member.isInherited && !parts.length)) continue;
      for (const index of member.functions) yield [index, `${prefix}.${member.name}`];
    }
  }
}

function* iterCandidates(query) {
  const parts = query.split(".");
  yield* iterFunctions(parts.slice(0, -1), parts.at(-1));
  yield* iterFunctions(parts, "");
  for (const [index, [fileIndex, , definedName, importName]] of annocov.functions.entries()) {
    const [path] = annocov.files[fileIndex];
    const fullName = `${path.replace(/\.pyi?$/, "").replaceAll("/", ".")}.${definedName}`;
    if (importName.toLowerCase().includes(query)) yield [index, importName];
    else if (definedName.toLowerCase().includes(query) || fullName.toLowerCase().endsWith(query)) yield [index, fullName];
  }
}

// Return the matches for a `query` such as `pkg/io.py` or `io.py:20`, or null if it is not a location.
function findFunctionsByLocation(query) {
  const [, path, lineText] = /^(?:\.\/)?(.*?)(?::(\d*))?(?::\d*)?$/.exec(query.replaceAll("\\", "/"));
  const isFileName = /\.pyi?$/.test(path);
  const isMatch = annocov.files.map(([candidate]) => `/${candidate.toLowerCase()}`[isFileName ? "endsWith" : "includes"](isFileName ? `/${path}` : path));
  if (!(path.includes("/") || lineText || (isFileName && isMatch.includes(true)))) return null;
  const matches = new Map();
  for (const [index, [fileIndex, line, definedName, , displayName, , , , , , lastLine]] of annocov.functions.entries()) {
    if (!isMatch[fileIndex] || (lineText && !(line <= lineText && lineText <= lastLine))) continue;
    // At a line, the innermost function comes first.
    matches.set(index, { index, name: displayName.endsWith(definedName) ? displayName : definedName, rank: lineText ? -index : index });
  }
  return matches;
}

const findFunctions = (query) => findFunctionsByLocation(query) ?? findFunctionsByName(query);

// Return a map from function index to best match for the lowercase `query`.
function findFunctionsByName(query) {
  const matches = new Map();
  for (const [index, name] of iterCandidates(query)) {
    const [, , , importName] = annocov.functions[index];
    const isExact = `.${name.toLowerCase()}`.endsWith(`.${query}`);
    const rank = (isExact ? 0 : 1000) + (importName ? 0 : 500) + name.length;
    if (!matches.has(index) || rank < matches.get(index).rank) matches.set(index, { index, name, rank });
  }
  // Retry without the package name, for which the user may have an alias such as `nx`.
  const [first, ...rest] = query.split(".");
  if (matches.size || /^(pyi?)?$/.test(rest.join(""))) return matches;
  const isPackage = getMembers(ROOT_NAMESPACE).some(({ key }) => key === first) || !resolveNamespaces([first]).size;
  return isPackage ? findFunctionsByName(rest.join(".")) : matches;
}

function createResultLink({ index, name }) {
  const [fileIndex, line, definedName, , , , , openSlots] = annocov.functions[index];
  const [path, url] = annocov.files[fileIndex];
  const title = createElement("code", {}, name.endsWith(definedName) ? name : `${name} (${definedName})`);
  const detail = createElement("span", { className: "quiet" }, `${path}:${line} · ${openSlots ? `to fill: ${openSlots}` : "complete"}`);
  return createElement("a", { href: `${siteRoot}${url}#L${line}` }, title, detail);
}

function showResults(matches, limit) {
  const items = matches.slice(0, limit).map(createResultLink);
  if (matches.length > limit) {
    const moreButton = createElement("button", { type: "button" }, `${formatNumber(limit)} of ${formatNumber(matches.length)} shown. Show more`);
    moreButton.addEventListener("click", (event) => {
      event.stopPropagation();
      showResults(matches, limit + 5 * RESULT_PAGE_SIZE);
      getById("results").querySelectorAll("a")[limit].focus();
    });
    items.push(moreButton);
  }
  if (!matches.length) {
    const { scope } = document.documentElement.dataset;
    items.push(createElement("p", {}, `No ${scope === "all" ? "" : `${scope} `}function has that name or location.`));
  }
  getById("results").replaceChildren(...items.map((item) => createElement("li", {}, item)));
}

async function runSearch() {
  const loadError = await Promise.all(["files", "functions", "names"].map(loadData)).then(() => null, (error) => error);
  const [input, results] = [getById("search"), getById("results")];
  const query = input.value.trim().toLowerCase();
  if (loadError) {
    results.replaceChildren(createElement("li", {}, createElement("p", {}, `Search is unavailable: cannot load ${loadError.message}.`)));
  } else {
    const matches = query ? [...findFunctions(query).values()] : [];
    showResults(matches.sort((left, right) => left.rank - right.rank), RESULT_PAGE_SIZE);
  }
  results.hidden = !(query && input.parentNode.contains(document.activeElement));
}

document.addEventListener("DOMContentLoaded", () => {
  const [input, results] = [getById("search"), getById("results")];
  input.addEventListener("focus", runSearch);
  input.addEventListener("input", runSearch);
  if (document.activeElement === input) runSearch(); // the user began to type while the page loaded
  input.parentNode.addEventListener("keydown", async (event) => {
    const focusable = [input, ...results.querySelectorAll("a, button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      focusable[focusable.indexOf(event.target) + step]?.focus();
    } else if (event.key === "Escape") {
      results.hidden = true;
      event.target.blur();
    } else if (event.key === "Enter" && event.target === input) {
      await runSearch();
      results.querySelector("a")?.click();
    }
  });
  document.addEventListener("focusin", ({ target }) => {
    if (!input.parentNode.contains(target)) results.hidden = true;
  });
  document.addEventListener("click", (event) => {
    if (event.target !== input) results.hidden = true;
  });
});
