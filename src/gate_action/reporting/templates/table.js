// The case table: filtering, sorting and keyboard navigation. Rows are rendered one page at a time.

const PAGE_ROWS = 100;
const STATUSES = ["invalid", "fail", "review", "pass", "unfinished"];
const RESULT_FILTERS = {
  blocking: (item) => item.blocking,
  "worse than the baseline": (item) => item.change < 0,
  "better than the baseline": (item) => item.change > 0,
  "answer changed": (item) => item.baseAnswer !== undefined && item.status !== "unfinished" && item.baseAnswer !== item.answer,
  ...Object.fromEntries(STATUSES.map((status) => [status, (item) => item.status === status])),
};

const table = document.getElementById("case-table");
const body = table.tBodies[0];
const filters = document.getElementById("filters");
const moreButton = document.getElementById("more");
const caseByRow = new WeakMap();
let sortOrder = null;
let filteredCases = [];
let renderedCount = 0;

function getSearchText(item) {
  const parts = [item.id, item.family, item.prompt, item.answer, item.detail, ...item.flags];
  return (item.searchText ??= parts.join("\n").toLowerCase());
}

function compareCases(a, b) {
  const getSortValue = (item) => (sortOrder.key === "status" ? STATUSES.indexOf(item.status) : item[sortOrder.key]);
  const [left, right] = [getSortValue(a), getSortValue(b)];
  if (left === undefined || right === undefined) return (left === undefined) - (right === undefined);
  return sortOrder.sign * ((left > right) - (left < right));
}

function renderCaseRow(item) {
  const toggleButton = createElement("button", "", item.id);
  Object.assign(toggleButton, { type: "button", ariaExpanded: "false" });
  const change = item.change ? `${item.change > 0 ? "+" : ""}${item.change.toFixed(1)}` : item.change === 0 && "0";
  const excerpt = item.failure ? `no answer: ${item.failure}` : (item.answer?.slice(0, 160) ?? "holdout");
  const row = createElement(
    "tr",
    item.blocking ? "case blocking" : "case",
    createElement("td", "id", toggleButton),
    createElement("td", "area", item.area),
    createElement("td", "status", createElement("span", `badge ${item.status}`, item.status)),
    createElement("td", "score", formatScore(item.score)),
    createElement("td", `change ${item.change < 0 ? "bad" : item.change > 0 ? "good" : "muted"}`, change),
    createElement("td", "answer", item.failure || item.answer === undefined ? createElement("i", "", excerpt) : excerpt),
  );
  caseByRow.set(row, item);
  return row;
}

function renderMoreRows(count = PAGE_ROWS) {
  for (const item of filteredCases.slice(renderedCount, renderedCount + count)) body.append(renderCaseRow(item));
  renderedCount = Math.min(renderedCount + count, filteredCases.length);
  moreButton.hidden = renderedCount === filteredCases.length;
  moreButton.textContent = `Show more (${filteredCases.length - renderedCount} left)`;
}

function renderTable() {
  const { text, show, area, pool } = Object.fromEntries(new FormData(filters));
  const query = text.trim().toLowerCase();
  filteredCases = cases.filter(
    (item) =>
      (!show || RESULT_FILTERS[show](item)) &&
      (!area || item.area === area) &&
      (!pool || item.pool === pool) &&
      (!query || getSearchText(item).includes(query)),
  );
  if (sortOrder) filteredCases.sort(compareCases);
  document.getElementById("case-count").textContent = `${filteredCases.length} of ${cases.length} cases`;
  body.replaceChildren();
  renderedCount = 0;
  renderMoreRows();
}

function setExpanded(row, isExpanded) {
  const toggleButton = row.querySelector("button");
  if (toggleButton.ariaExpanded === String(isExpanded)) return;
  toggleButton.ariaExpanded = String(isExpanded);
  const item = caseByRow.get(row);
  history.replaceState(null, "", isExpanded ? `#case-${cases.indexOf(item) + 1}` : "#cases");
  if (isExpanded) row.after(createElement("tr", "opened", createElement("td", "", renderCaseDetail(item))));
  else row.nextSibling.remove();
}

function openLinkedCase() {
  const index = Number(location.hash.match(/^#case-(\d+)$/)?.[1]) - 1;
  if (!cases[index]) return;
  filters.reset();
  renderTable();
  const rowIndex = filteredCases.indexOf(cases[index]);
  renderMoreRows(Math.max(rowIndex + 1 - renderedCount, 0));
  const row = body.rows[rowIndex];
  setExpanded(row, true);
  row.querySelector("button").focus();
  row.scrollIntoView();
}

// The expanded state follows the focus, so that `j` steps through the case details.
function moveFocus(step) {
  const currentRow = document.activeElement.closest("tr.case");
  const rowIndex = currentRow ? filteredCases.indexOf(caseByRow.get(currentRow)) + step : 0;
  if (rowIndex === renderedCount) renderMoreRows();
  const targetRow = body.querySelectorAll("tr.case")[rowIndex];
  if (!targetRow) return;
  const wasExpanded = currentRow?.querySelector("button").ariaExpanded === "true";
  targetRow.querySelector("button").focus();
  if (!wasExpanded) return;
  setExpanded(currentRow, false);
  setExpanded(targetRow, true);
  targetRow.scrollIntoView();
}

function handleKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const row = event.target.closest("tr.case");
  const isTyping = filters.contains(event.target);
  if (event.key === "Escape" && row) setExpanded(row, false);
  else if (isTyping && !(event.key === "Enter" && event.target === filters.text)) return;
  else if (event.key === "/") filters.text.focus();
  else if (isTyping || event.key === "j" || (row && event.key === "ArrowDown")) moveFocus(1);
  else if (event.key === "k" || (row && event.key === "ArrowUp")) moveFocus(-1);
  else return;
  event.preventDefault();
}

function sortByColumn(button) {
  const key = button.dataset.sort;
  sortOrder = { key, sign: sortOrder?.key === key ? -sortOrder.sign : 1 };
  for (const header of table.tHead.rows[0].cells) header.ariaSort = null;
  button.parentNode.ariaSort = sortOrder.sign > 0 ? "ascending" : "descending";
  renderTable();
}

for (const [name, predicate] of Object.entries(RESULT_FILTERS)) {
  const count = cases.filter(predicate).length;
  if (count) filters.show.add(new Option(`${name} (${count})`, name));
}
for (const key of ["area", "pool"]) {
  for (const value of [...new Set(cases.map((item) => item[key]))].sort()) filters[key].add(new Option(value));
}
for (const button of table.tHead.querySelectorAll("button")) button.addEventListener("click", () => sortByColumn(button));
for (const link of document.querySelectorAll("a[data-pool]")) {
  link.addEventListener("click", () => {
    filters.reset();
    [filters.pool.value, filters.area.value] = [link.dataset.pool, link.dataset.area];
    renderTable();
  });
}
body.addEventListener("click", ({ target }) => {
  const row = target.closest("tr.case");
  if (!row) return;
  const toggleButton = row.querySelector("button");
  toggleButton.focus();
  setExpanded(row, toggleButton.ariaExpanded === "false");
});
filters.addEventListener("input", renderTable);
filters.addEventListener("submit", (event) => event.preventDefault());
moreButton.addEventListener("click", () => renderMoreRows(Math.max(PAGE_ROWS, renderedCount)));
document.addEventListener("keydown", handleKeyDown);
window.addEventListener("hashchange", openLinkedCase);
renderTable();
openLinkedCase();
