// The directory tree beside the table of files. Choosing a directory filters the table.
"use strict";

function buildDirectoryTree() {
  const createNode = (name, path) => ({ name, path, functions: 0, complete: 0, children: new Map() });
  const root = createNode("All files", "");
  for (const [path, , functions, complete] of annocov.files) {
    const ancestors = [root];
    for (const name of path.split("/").slice(0, -1)) {
      const parent = ancestors.at(-1);
      if (!parent.children.has(name)) parent.children.set(name, createNode(name, `${parent.path}${name}/`));
      ancestors.push(parent.children.get(name));
    }
    for (const node of ancestors) [node.functions, node.complete] = [node.functions + functions, node.complete + complete];
  }
  return root;
}

function markSelectedDirectory() {
  const fragment = buildDirectoryFragment(viewState.get("in") ?? "");
  for (const link of getById("tree").querySelectorAll("a")) link.ariaCurrent = link.getAttribute("href") === fragment ? "true" : null;
}

// `isOpen` is set for the root and for an only child, which has no sibling to choose instead.
function renderDirectory(node, isOpen) {
  const link = createLink(buildDirectoryFragment(node.path), node.name);
  link.addEventListener("click", (event) => {
    event.preventDefault();
    link.closest("summary")?.parentNode.setAttribute("open", "");
    updateViewState("in", node.path);
    markSelectedDirectory();
    renderTable();
  });
  const label = [link, createElement("span", { className: "quiet" }, formatPercent(node.complete, node.functions))];
  if (!node.children.size) return createElement("div", {}, ...label);
  const children = [...node.children.values()].map((child) => renderDirectory(child, node.children.size === 1));
  const open = isOpen || (viewState.get("in") ?? "").startsWith(node.path);
  return createElement("details", { open }, createElement("summary", {}, ...label), ...children);
}

getById("tree").append(renderDirectory(buildDirectoryTree(), true));
markSelectedDirectory();
