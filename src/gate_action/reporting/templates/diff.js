// Word-level diff of two texts.

const MAX_DIFF_CELLS = 4_000_000;

function splitTokens(text) {
  return text.match(/[\p{L}\p{N}\p{M}]+|[^]/gu) ?? [];
}

// Returns, for each side, which tokens belong to a longest common subsequence.
function findCommonTokens(left, right) {
  const isCommon = [left.map(() => true), right.map(() => true)];
  let start = 0;
  let [leftEnd, rightEnd] = [left.length, right.length];
  while (start < leftEnd && start < rightEnd && left[start] === right[start]) start++;
  while (leftEnd > start && rightEnd > start && left[leftEnd - 1] === right[rightEnd - 1]) leftEnd--, rightEnd--;
  isCommon[0].fill(false, start, leftEnd);
  isCommon[1].fill(false, start, rightEnd);

  const [rows, columns] = [leftEnd - start, rightEnd - start];
  if (rows * columns > MAX_DIFF_CELLS) return isCommon;
  const scores = new Uint16Array((rows + 1) * (columns + 1));
  const getCellIndex = (row, column) => row * (columns + 1) + column;
  // A space weighs less than a word, or matching spaces would dominate the alignment.
  const getMatchWeight = (row, column) => (left[start + row] !== right[start + column] ? 0 : left[start + row] === " " ? 1 : 4);
  for (let row = rows - 1; row >= 0; row--) {
    for (let column = columns - 1; column >= 0; column--) {
      const matched = scores[getCellIndex(row + 1, column + 1)] + getMatchWeight(row, column);
      scores[getCellIndex(row, column)] = Math.max(matched, scores[getCellIndex(row + 1, column)], scores[getCellIndex(row, column + 1)]);
    }
  }
  for (let row = 0, column = 0; row < rows && column < columns; ) {
    if (getMatchWeight(row, column)) isCommon[0][start + row++] = isCommon[1][start + column++] = true;
    else if (scores[getCellIndex(row + 1, column)] >= scores[getCellIndex(row, column + 1)]) row++;
    else column++;
  }
  return isCommon;
}

function renderDiff(tokens, isCommon, tag) {
  const nodes = document.createDocumentFragment();
  const isUnmarked = (index) => isCommon[index] && !(tokens[index] === " " && isCommon[index - 1] === false && isCommon[index + 1] === false);
  for (let start = 0, end = 0; start < tokens.length; start = end) {
    while (end < tokens.length && isUnmarked(end) === isUnmarked(start)) end++;
    const text = tokens.slice(start, end).join("");
    nodes.append(isUnmarked(start) ? text : Object.assign(document.createElement(tag), { textContent: text }));
  }
  return nodes;
}

function markDifferences(before, after) {
  const [left, right] = [splitTokens(before.textContent), splitTokens(after.textContent)];
  const [commonLeft, commonRight] = findCommonTokens(left, right);
  before.replaceChildren(renderDiff(left, commonLeft, "del"));
  after.replaceChildren(renderDiff(right, commonRight, "ins"));
}

for (const container of document.querySelectorAll("#evidence .side-by-side")) {
  const texts = container.querySelectorAll("pre");
  if (texts.length === 2) markDifferences(...texts);
}
