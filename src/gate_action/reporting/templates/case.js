// Renders the details of one case. Untrusted text is inserted only as text nodes.

const { cases, metrics } = JSON.parse(document.getElementById("data").textContent);

function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function formatScore(score) {
  return score === undefined ? "" : (Math.floor(score * 10 + 1e-9) / 10).toFixed(1);
}

function renderTextBlock(title, text, className) {
  return createElement("div", "", createElement("h4", "", title), createElement("pre", className, text));
}

function renderAnswers(item) {
  const current = item.failure
    ? renderTextBlock("No answer", [item.failure, item.detail].filter(Boolean).join(": "), "bad")
    : renderTextBlock(item.score === undefined ? "Answer" : `Answer, score ${formatScore(item.score)}`, item.answer);
  if (item.baseAnswer === undefined) return current;
  const title = item.baseScore === undefined ? "Baseline" : `Baseline, score ${formatScore(item.baseScore)}`;
  const base = renderTextBlock(title, item.baseFailure ? `No answer: ${item.baseFailure}` : item.baseAnswer);
  if (!item.failure && !item.baseFailure) markDifferences(base.lastChild, current.lastChild);
  return createElement("div", "side-by-side", base, current);
}

function renderMetric(item, [name, passed, value, threshold, reason]) {
  const formatNumber = (number) => String(Number(number.toFixed(3)));
  const measured = typeof value === "number" && formatNumber(value) + (threshold === null ? "" : `, threshold ${formatNumber(threshold)}`);
  const statusClass = passed ? "good" : item.flags.includes(name) ? "bad" : "warn";
  const icon = createElement("span", statusClass, passed ? "✓" : "✕");
  Object.assign(icon, { role: "img", ariaLabel: passed ? "passed" : "failed" });
  return createElement("li", "", icon, createElement("code", "", name), createElement("span", "", reason, " ", createElement("small", "", measured && `(${measured})`)));
}

function renderCaseDetail(item) {
  const labels = [item.pool, item.area, item.tier, item.family && `family ${item.family}`];
  const sortedMetrics = item.failure ? [] : item.metrics.map((index) => metrics[index]).sort((a, b) => a[1] - b[1]);
  const otherFlags = item.flags.filter((flag) => !sortedMetrics.some(([name]) => name === flag));
  const texts =
    item.prompt === undefined
      ? [createElement("p", "", "Holdout text is only in the private copy: ", createElement("code", "", "eval-gate report RUN --private FILE"))]
      : [renderTextBlock("Prompt", item.prompt), (item.status !== "unfinished" || item.failure) && renderAnswers(item)];
  return createElement(
    "div",
    "detail",
    createElement("p", "muted", labels.filter(Boolean).join(" · "), ...otherFlags.map((flag) => createElement("code", "flag", flag))),
    item.review && renderTextBlock("Review", item.review, "review-text"),
    ...texts,
    sortedMetrics.length && createElement("h4", "", "Metrics"),
    createElement("ul", "metrics", ...sortedMetrics.map((metric) => renderMetric(item, metric))),
    item.reference && renderTextBlock("Reference answer", item.reference),
  );
}
