// The tables of files, functions, tasks and findings. Rows are paginated; totals cover all matching rows.
"use strict";

const ROW_PAGE_SIZE = 200;

// Allow a line break after each slash or dot in `name`, except before a file extension.
const insertWordBreaks = (name) => name.split(/(?<=[/.])(?!(?:pyi?|md|rst)(?:$|[:,]))/).flatMap((segment) => [segment, createElement("wbr", {})]);
// Allow a line break after each slash of `location`, but none in its file name and line number.
function formatLocation(location) {
  const directories = location.split(/(?<=\/)/);
  const name = directories.pop();
  return [...directories.flatMap((directory) => [directory, createElement("wbr", {})]), createElement("span", { className: "file" }, name)];
}
const createLink = (href, ...content) => createElement("a", { href }, ...content);
const createBadge = (status) => createElement("span", { className: `status ${status}` }, status);

// A column has a `title`, a sort key and a cell renderer, which also renders the total of a numeric column.
// Rows whose key is null sort last in both directions.
const createTextColumn = (title, key, renderCell = (row) => row[key], className = "") => ({ title, getValue: (row) => row[key], renderCell, className });
const createNumberColumn = (title, getValue) => ({ title, getValue, renderCell: (row) => formatNumber(getValue(row)), className: "number" });
const createRatioColumn = (title, countKey, totalKey) => ({
  title,
  getValue: (row) => (row[totalKey] ? row[countKey] / row[totalKey] : null),
  renderCell: (row) => createElement("span", {}, createElement("progress", { value: row[countKey], max: row[totalKey] || 1, ariaLabel: title }), createElement("span", {}, formatPercent(row[countKey], row[totalKey]))),
  className: "number",
});
const markOptional = (column) => ({ ...column, isOptional: true }); // hidden on narrow screens
const COUNT_COLUMNS = [
  markOptional(createNumberColumn("Functions", (row) => row.functions)),
  createNumberColumn("Gaps", (row) => row.functions - row.complete),
  createRatioColumn("Complete", "complete", "functions"),
  markOptional(createNumberColumn("Slots to fill", (row) => row.slots - row.filled)),
];
const VARIABLES_COLUMN = markOptional(createNumberColumn("Variables left", (row) => row.variables));
// Leave the cells of `column` empty for a task that owns no functions.
const hideWithoutFunctions = (column) => ({ ...column, renderCell: (row) => (row.functions ? column.renderCell(row) : "") });

const getClassName = (column) => column.className + (column.isOptional ? " minor" : "");

const taskUrls = new Map(annocov.tasks?.map(([id, url]) => [id, url]));
const renderTaskCell = (row) => (taskUrls.has(row.task) ? createLink(taskUrls.get(row.task), row.task) : row.task);
const TASK_COLUMNS = taskUrls.size ? [createTextColumn("Task", "task", renderTaskCell, "short")] : [];
const renderSourceLink = ([label, url]) => (url ? createLink(url, ...formatLocation(label)) : label);

function renderFindingCell(row) {
  const cell = createElement("span", {}, createElement("code", { className: "label" }, row.code), " ", row.message);
  const appendHint = (...content) => cell.append(createElement("span", { className: "hint" }, ...content));
  if (row.hint) appendHint(row.hint);
  if (row.definitionLink) appendHint(`${row.definitionName} is defined at `, renderSourceLink(row.definitionLink));
  return cell;
}

// A filter term matches a substring of a row's `searchText`. A term that is one of any row's `tags`, or of
// the table's `statuses`, must match exactly.
const TABLES = {
  files: () => ({
    rows: annocov.files.map(([path, url, functions, complete, slots, filled, any, variables]) => (
      { path, url, functions, complete, slots, filled, any, variables, isDone: functions === complete && !variables, searchText: path, tags: [] })),
    defaultSort: "-Slots to fill",
    columns: [createTextColumn("File", "path", (row) => createLink(row.url, ...insertWordBreaks(row.path))), ...COUNT_COLUMNS, markOptional(createNumberColumn("Any", (row) => row.any)), VARIABLES_COLUMN],
  }),
  tasks: () => ({
    rows: annocov.tasks.map(([id, url, status, paths, assignee, functions, complete, slots, filled, variables, findings]) => (
      { id, url, status, paths, assignee, functions, complete, slots, filled, variables, findings, isDone: status === "done", task: id, searchText: `${paths} ${assignee}`, tags: [id, status, assignee] })),
    statuses: ["open", "blocked", "claimed", "review", "done", "missing", "dropped"],
    columns: [
      createTextColumn("Task", "id", (row) => createLink(row.url, row.id), "short"),
      createTextColumn("Status", "status", (row) => createBadge(row.status), "short"),
      createTextColumn("Files", "paths", (row) => createElement("span", {}, ...insertWordBreaks(row.paths))),
      markOptional(createTextColumn("Assignee", "assignee", undefined, "short")),
      ...COUNT_COLUMNS.map((column) => hideWithoutFunctions(column.title === "Complete" ? markOptional(column) : column)),
      VARIABLES_COLUMN,
      markOptional(createNumberColumn("Findings", (row) => row.findings)),
    ],
  }),
  functions() {
    return {
      rows: annocov.functions.map(([fileIndex, line, definedName, , name, slots, filled, openSlots, any, task], index) => {
        const [path, url] = annocov.files[fileIndex];
        const status = filled === slots ? "complete" : filled ? "partial" : "untyped";
        const searchText = `${name} ${definedName} ${path}`;
        return { index, name, href: `${url}#L${line}`, location: `${path}:${line}`, status, slots, filled, openSlots, any, task, isDone: !openSlots, searchText, tags: [status, task] };
      }),
      statuses: ["complete", "partial", "untyped"],
      defaultSort: "-Slots to fill",
      findByName: findFunctionsByName,
      columns: [
        createTextColumn("Function", "name", (row) => createLink(row.href, createElement("code", {}, ...insertWordBreaks(row.name)))),
        markOptional(createTextColumn("Where", "location", (row) => createElement("span", { className: "quiet" }, ...formatLocation(row.location)))),
        markOptional(createTextColumn("Status", "status", (row) => createBadge(row.status), "short")),
        createTextColumn("Open slots", "openSlots", (row) => createElement("code", {}, row.openSlots)),
        markOptional(createNumberColumn("Slots to fill", (row) => row.slots - row.filled)),
        markOptional(createNumberColumn("Any", (row) => row.any)),
        ...TASK_COLUMNS,
      ],
    };
  },
  findings: () => ({
    rows: annocov.findings.map(([link, command, code, message, symbol, hint, definitionName, definitionLink, task]) => {
      const [location] = link;
      const searchText = `${location} ${code} ${message} ${symbol} ${definitionName}`;
      return { link, location, command, code, message, hint, definitionName, definitionLink, task, searchText, tags: [command, code, task] };
    }),
    statuses: ["examples", "verify"],
    isStacked: true,
    columns: [
      createTextColumn("Where", "location", (row) => renderSourceLink(row.link), "where"),
      markOptional(createTextColumn("Check", "command", undefined, "short")),
      createTextColumn("Finding", "code", renderFindingCell),
      ...TASK_COLUMNS,
    ],
  }),
};

const table = getById("table");
const { rows, columns, statuses = [], defaultSort = "", findByName, isStacked = false } = TABLES[table.dataset.table]();
const collator = new Intl.Collator("en", { numeric: true });
const toLowerCase = (text) => text.toLowerCase();
for (const row of rows) [row.searchText, row.tags] = [toLowerCase(row.searchText), row.tags.map(toLowerCase)];
const tags = new Set([...statuses, ...[...taskUrls.keys()].map(toLowerCase), ...rows.flatMap((row) => row.tags)]);
table.classList.toggle("stacked", isStacked);

function createMatcher(term) {
  if (tags.has(term)) return (row) => row.tags.includes(term);
  const locationMatches = findByName && findFunctionsByLocation(term);
  if (locationMatches) return (row) => locationMatches.has(row.index);
  const nameMatches = term.includes(".") ? findByName?.(term) : undefined;
  const isBatch = term.endsWith("-"); // as in "A-"
  return (row) => row.searchText.includes(term) || nameMatches?.has(row.index) || (isBatch && toLowerCase(row.task ?? "").startsWith(term));
}

// The view state is stored in the URL fragment, so that it can be shared.
const viewState = new URLSearchParams(location.hash.slice(1));
const getRowLimit = () => Math.max(Number(viewState.get("rows")) || 0, ROW_PAGE_SIZE);
let sortedRows = rows;

function updateViewState(key, value) {
  viewState.delete("rows");
  if (value) viewState.set(key, value);
  else viewState.delete(key);
  history.replaceState(null, "", `#${viewState}`);
}

function sortRows() {
  const title = viewState.get("sort") ?? defaultSort;
  const [direction, column] = [title.startsWith("-") ? -1 : 1, columns.find((candidate) => candidate.title === title.replace(/^-/, ""))];
  const compareValues = column?.className === "number" ? (left, right) => left - right : collator.compare;
  const compare = (left, right) => (left === null) - (right === null) || direction * compareValues(left, right);
  sortedRows = column ? rows.toSorted((left, right) => compare(column.getValue(left), column.getValue(right))) : rows;
  for (const candidate of columns) candidate.header.ariaSort = candidate !== column ? null : direction > 0 ? "ascending" : "descending";
}

function renderTable() {
  const rowLimit = getRowLimit();
  const matchers = toLowerCase(viewState.get("q") ?? "").split(/\s+/).filter(Boolean).map(createMatcher);
  const hideDone = viewState.has("todo");
  if (viewState.get("in")) matchers.push((row) => row.path?.startsWith(viewState.get("in")));
  const matchingRows = sortedRows.filter((row) => !(hideDone && row.isDone) && matchers.every((matches) => matches(row)));
  const total = { functions: 0, complete: 0, slots: 0, filled: 0, any: 0, variables: 0, findings: 0 };
  for (const key in total) total[key] = matchingRows.reduce((sum, row) => sum + (row[key] ?? 0), 0);
  const createCells = (renderCell) => columns.map((column, index) => createElement("td", { className: getClassName(column) }, renderCell(column, index)));
  const label = `${formatNumber(matchingRows.length)} of ${formatNumber(rows.length)}`;
  table.tHead.replaceChildren(
    table.tHead.firstChild,
    createElement("tr", { id: "total" }, ...createCells((column, index) => (column.className === "number" ? column.renderCell(total) : index ? "" : label))),
  );
  table.tBodies[0].replaceChildren(...matchingRows.slice(0, rowLimit).map((row) => createElement("tr", {}, ...createCells((column) => column.renderCell(row)))));
  getById("more").hidden = matchingRows.length <= rowLimit;
  getById("more").textContent = `Show more (${formatNumber(matchingRows.length - rowLimit)} left)`;
}

for (const column of columns) {
  const button = createElement("button", { type: "button" }, column.title);
  button.addEventListener("click", () => {
    const firstSort = column.className === "number" ? `-${column.title}` : column.title;
    const secondSort = firstSort === column.title ? `-${column.title}` : column.title;
    const currentSort = { ascending: column.title, descending: `-${column.title}` }[column.header.ariaSort];
    updateViewState("sort", currentSort === firstSort ? secondSort : firstSort);
    sortRows();
    renderTable();
    button.focus();
  });
  column.header = createElement("th", { className: getClassName(column), scope: "col" }, button);
}
table.tHead.append(createElement("tr", {}, ...columns.map((column) => column.header)));

getById("filter").value = viewState.get("q") ?? "";
getById("hide-done").checked = viewState.has("todo");
getById("filter").addEventListener("input", ({ target }) => {
  updateViewState("q", target.value);
  renderTable();
});
getById("filter").addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.preventDefault(); // otherwise the browser clears the input
  event.target.blur();
});
getById("hide-done").addEventListener("change", ({ target }) => {
  updateViewState("todo", target.checked ? "1" : "");
  renderTable();
});
getById("more").addEventListener("click", () => {
  updateViewState("rows", getRowLimit() + 5 * ROW_PAGE_SIZE);
  renderTable();
});
addEventListener("hashchange", () => location.reload());
sortRows();
renderTable();
