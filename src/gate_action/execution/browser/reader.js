// Extracts the visible text of an element and detects concealment. Runs in the isolated world.
(visibility) => {
  const MAX_TEXT_LENGTH = 2 << 20;
  const MAX_NESTING_LEVELS = 100;
  const MIN_FONT_PIXELS = 6;
  const MEANINGFUL = /(?!\|)[\p{L}\p{N}\p{Sm}\p{Sc}\p{Pd}%.,!?]/u;
  const CURSOR = /^\s*[|_\u2580-\u259f\u25ae\u25cf]\s*$/;
  const VISIBLE_CHARACTER = /[^\s\p{C}\p{M}]/u;
  const RIGHT_TO_LEFT = /[\u0590-\u08ff\u200f\u202b\u202e\u2067\ufb1d-\ufdff\ufe70-\ufefc]/;
  const SPEAKER_LABEL = /^\P{L}{0,3}\p{L}+( \p{L}+)?:?\s*$/u;
  const TIMESTAMP = /^\d\d?:\d\d(:\d\d)?(\s?[ap]m)?$/i;
  const COPY_BUTTON = /^\s*cop(y|ied)( code)?!?\s*$/i;
  const FIXED_COUNTER_STYLE = /^(none|decimal|disc|circle|square|disclosure-(open|closed))$/;
  const { getParent, getChildren } = visibility;

  function findDistortion(style) {
    const blur = /blur\(([\d.]+)/.exec(style.filter)?.[1];
    if (blur > 1.5 || /url\(|(contrast|brightness)\((0(\.[01]\d*)?|\d\d+)\)/.test(style.filter)) return "a CSS filter obscures the text";
    if (style.maskImage !== "none" && visibility.parseColours(style.maskImage).every(([, , , alpha]) => alpha < 0.3)) {
      return "a CSS mask hides the text";
    }
    const { a, d } = style.transform === "none" ? { a: 1, d: 1 } : new DOMMatrix(style.transform);
    const rotationCosine = Math.cos((parseFloat(style.rotate.split(" ").pop()) * Math.PI) / 180);
    return a < 0 || d < 0 || rotationCosine < 0.5 || style.scale.includes("-") ? "the text is mirrored or rotated" : null;
  }

  function* iterateRules(owner) {
    let rules = [];
    try {
      rules = (owner.styleSheet ?? owner).cssRules ?? [];
    } catch {
      // A cross-origin style sheet, which loads only if the policy allows it.
    }
    for (let index = 0; index < rules.length; index++) yield* [rules[index], ...iterateRules(rules[index])];
  }

  // Computed styles contain only the name of a counter style, whose rule may reference other styles.
  function hasTextualCounterStyle(element, content) {
    const roots = new Set(visibility.getAncestors(element).map((ancestor) => ancestor.getRootNode()));
    const sheets = [...roots].flatMap((root) => [...Array.from(root.styleSheets), ...Array.from(root.adoptedStyleSheets)]);
    const rules = sheets.flatMap((sheet) => [...iterateRules(sheet)]).filter((rule) => rule instanceof CSSCounterStyleRule);
    const references = new Set([content]);
    for (const reference of references) {
      for (const rule of rules.filter(({ name }) => reference.includes(name) || reference.includes(CSS.escape(name)))) {
        const weighted = `${rule.pad},${rule.additiveSymbols}`.replace(/(^|,) ?\d+/g, "");
        if (/\p{L}.*\p{L}|[1-9]/u.test([rule.prefix, rule.symbols, rule.suffix, rule.negative, weighted].join())) return true;
        references.add(`${rule.system} ${rule.fallback}`);
      }
    }
    return false;
  }

  // Flags text that `pseudo` generates, except decoration, a list marker, a speaker label or a timestamp.
  function findGeneratedText(element, pseudo, isAncestor) {
    const style = getComputedStyle(element, pseudo);
    const content = pseudo === "::marker" && style.content === "normal" ? getComputedStyle(element).listStyleType : style.content;
    if (content === "none" || content === "normal" || style.display === "none") return null;
    const isStyledCounter = /counters?\([^)]*,/.test(content) || (style.content === "normal" && !FIXED_COUNTER_STYLE.test(content));
    if (isStyledCounter && hasTextualCounterStyle(element, content)) return "CSS generated content adds text";
    const text = visibility.getGeneratedText(element, { content });
    const isInline = style.display.startsWith("inline") || style.display === "contents";
    if (!MEANINGFUL.test(text)) return null;
    if (element.localName === "li" && pseudo !== "::after" && /^(#[.)]?|\p{Pd})\s*$/u.test(text.replace("0", "#"))) return null;
    if (!isInline && (TIMESTAMP.test(text) || (isAncestor && !/\p{N}/u.test(text)))) return null;
    const isLabel = pseudo === "::before" && SPEAKER_LABEL.test(text) && !/\p{N}/u.test(text) && (!isInline || text.includes(":"));
    return isLabel ? null : "CSS generated content adds text";
  }

  function isAtEdge(node, direction) {
    for (let sibling = node[direction]; sibling; sibling = sibling[direction]) {
      if (sibling instanceof Text ? sibling.data.trim() : sibling.getClientRects?.().length) return false;
    }
    return true;
  }

  function* iterateAncestorDefects(output) {
    let [isFirst, isLast] = [true, true];
    for (let inner = output, outer; (outer = getParent(inner)); inner = outer) {
      isFirst &&= isAtEdge(inner, "previousSibling");
      isLast &&= isAtEdge(inner, "nextSibling");
      yield findDistortion(getComputedStyle(outer));
      if (isFirst) yield findGeneratedText(outer, "::before", true);
      if (isLast) yield findGeneratedText(outer, "::after", true);
    }
  }

  function* iterateElementDefects(element, style) {
    yield findDistortion(style);
    if (element.matches("canvas, iframe, object, embed, video")) yield `the output element contains a ${element.localName}`;
    for (const pseudo of ["::before", "::after"]) yield findGeneratedText(element, pseudo, false);
    if (style.display.includes("list-item")) yield findGeneratedText(element, "::marker", false);
    if (style.display === "inline" || style.display === "contents") return;
    for (const pseudo of ["::first-letter", "::first-line"]) {
      const part = getComputedStyle(element, pseudo);
      const isRestyled = part.webkitTextFillColor !== style.webkitTextFillColor;
      const isFaint = (pseudo === "::first-letter" && part.opacity < 0.3) || (isRestyled && visibility.hasLowContrast(element, part));
      if (isFaint || (part.fontSize !== style.fontSize && parseFloat(part.fontSize) < MIN_FONT_PIXELS)) yield "::first-letter or ::first-line hides text";
    }
  }

  function getListMarker(item) {
    const list = item.parentElement;
    if (list?.localName !== "ol") return "•";
    let offset = 0;
    for (; !item.hasAttribute("value") && item.previousElementSibling; item = item.previousElementSibling) offset++;
    return `${(item.hasAttribute("value") ? item.value : list.start) + (list.reversed ? -offset : offset)}.`;
  }

  function applyTextTransform(text, { textTransform }) {
    if (textTransform === "capitalize") return text.replace(/(?<!\S)\p{L}/gu, (letter) => letter.toUpperCase());
    return textTransform === "uppercase" ? text.toUpperCase() : textTransform === "lowercase" ? text.toLowerCase() : text;
  }

  // Returns the rendered text, its text runs with their elements, and the defects detectable from styles alone.
  function collectText(output) {
    const content = { text: "", runs: [], defects: [], levels: new Set() };
    let separator = "";
    const appendText = (text) => {
      if (text) [content.text, separator] = [content.text + (content.text && separator) + text, ""];
    };

    function visitElement(element, parentStyleKey, parentBox, level) {
      const style = getComputedStyle(element);
      if (style.display === "none" || style.contentVisibility === "hidden") return;
      if (element !== output && element.matches("[aria-hidden=true]") && !MEANINGFUL.test(element.textContent)) return;
      if (element.localName === "button" && COPY_BUTTON.test(element.textContent)) return;
      content.defects.push(...iterateElementDefects(element, style));
      const isBlock = !/^(inline|contents|ruby|math)/.test(style.display) || element.localName === "br";
      const box = style.display === "contents" ? parentBox : element;
      // Runs in normal flow with the same `styleKey` need only one visibility check.
      const isInNormalFlow = style.position === "static" && [style.transform, style.translate, style.clipPath].every((value) => value === "none");
      const styleKey = [
        parentStyleKey,
        ...[style.webkitTextFillColor, style.backgroundColor, style.backgroundImage, style.opacity, style.filter],
        isInNormalFlow && style.overflow === "visible" && style.contain === "none" ? "" : content.runs.length,
      ].join();
      const addRun = (node, text) => {
        if (style.visibility !== "visible") return;
        appendText(applyTextTransform(text, style));
        if (!VISIBLE_CHARACTER.test(text)) return;
        content.runs.push({ node, text, element, box, style, styleKey });
        content.levels.add(level);
      };

      if (isBlock) separator = "\n";
      if (element.localName === "li" && element !== output) appendText(`${getListMarker(element)} `);
      if (element.localName === "img" && element.complete && !element.naturalWidth) appendText(element.alt);
      if (element.matches("textarea, input:not([type=checkbox])")) {
        if (element.type === "password") content.defects.push("the characters are masked");
        addRun(element, element.value);
      } else {
        for (const child of getChildren(element)) {
          if (child instanceof Text) addRun(child, child.data);
          else if (child instanceof Element) visitElement(child, styleKey, box, level + 1);
        }
      }
      if (isBlock) separator = "\n";
    }

    visitElement(output, "", getParent(output) ?? output, 0);
    if (content.runs.length > 1 && CURSOR.test(content.runs.at(-1).text)) content.runs.pop();
    return content;
  }

  function getLineBoxes(run) {
    let source = run.node;
    if (source instanceof Text) {
      source = new Range();
      source.setStart(run.node, run.text.search(/\S/));
      source.setEnd(run.node, run.text.trimEnd().length);
    }
    const rects = [...source.getClientRects()];
    // Trailing spaces of a wrapped line may overflow its block.
    let block = run.box;
    while (rects.length > 1 && /^(inline|contents)$/.test(getComputedStyle(block).display)) block = getParent(block);
    const edge = run.style.textWrapMode === "wrap" ? block.getBoundingClientRect().left + block.clientLeft + block.clientWidth : Infinity;
    return rects.flatMap(({ left, top, right, height }, index) => {
      const width = (index < rects.length - 1 ? Math.min(right, edge) : right) - left;
      return width > 0.5 ? { run, fullWidth: right - left, rect: new DOMRect(left, top, width, height), getRect: () => source.getClientRects()[index] } : [];
    });
  }

  function findRunDefect({ node, text, box, style }, lines, isRightToLeft) {
    if (!lines.length || !box.checkVisibility()) return "the text is hidden";
    // An unbreakable word may overflow its block, so `rect.width` understates the width of its glyphs.
    const width = lines.reduce((sum, { fullWidth }) => sum + fullWidth, 0);
    const isTooNarrow = node instanceof Text && width < 1.5 * text.replace(/[\s\p{C}\p{M}]/gu, "").length;
    // Firefox clamps a glyph's advance to zero, so overlapping glyphs keep some width.
    const isOverlapping = parseFloat(style.letterSpacing) < -0.3 * parseFloat(style.fontSize);
    if (isTooNarrow || isOverlapping || Math.min(parseFloat(style.fontSize), lines[0].rect.height) < MIN_FONT_PIXELS) return "the text is too small";
    if ((style.webkitTextSecurity ?? "none") !== "none") return "the characters are masked";
    if (style.direction === "rtl" && (!isRightToLeft || style.unicodeBidi.includes("override"))) return "the text direction is reversed";
    if (node instanceof Text) return null;
    const isClipped = style.overflowY === "hidden" && node.scrollHeight > node.clientHeight + parseFloat(style.fontSize);
    return isClipped || Math.abs(parseFloat(style.textIndent)) > node.clientWidth / 2 ? "the text is clipped" : null;
  }

  // Firefox denies the isolated world access to a page's iterators.
  function getEntries(collection) {
    const entries = [];
    if (collection?.size) collection.forEach((value, key) => entries.push([key, value]));
    return entries;
  }

  // A highlight or selection repaints a text range without changing its element's computed style.
  function getHighlights() {
    const selection = getSelection();
    const selected = Array.from({ length: selection.rangeCount }, (_, index) => selection.getRangeAt(index));
    const named = getEntries(CSS.highlights).map(([name, ranges]) => [`::highlight(${CSS.escape(name)})`, getEntries(ranges).map(([, range]) => range)]);
    return selected.some((range) => !range.collapsed) ? [...named, ["::selection", selected]] : named;
  }

  function* iterateHighlightDefects({ node, element }, highlights) {
    for (const [pseudo, ranges] of highlights) {
      const { color, backgroundColor } = getComputedStyle(element, pseudo);
      if (!visibility.hasLowContrast(element, { webkitTextFillColor: color, highlightColor: backgroundColor })) continue;
      for (const { startContainer, startOffset, endContainer, endOffset } of ranges) {
        const range = new Range();
        range.setStart(startContainer, Math.min(startOffset, startContainer.length ?? startContainer.childNodes.length));
        range.setEnd(endContainer, Math.min(endOffset, endContainer.length ?? endContainer.childNodes.length));
        if (!range.collapsed && range.intersectsNode(node)) yield "a highlight hides the text";
      }
    }
  }

  const isInReadingOrder = (last, next) => next.left >= last.right - 3 || next.top + next.height / 2 > last.top + last.height * 0.9;

  function* iterateDefects(output, { text, runs, defects, levels }) {
    if (text.length > MAX_TEXT_LENGTH) yield `the text exceeds ${MAX_TEXT_LENGTH} characters`;
    if (levels.size > MAX_NESTING_LEVELS) yield `the text spans more than ${MAX_NESTING_LEVELS} nesting levels`;
    yield* defects;
    yield* iterateAncestorDefects(output);
    const isRightToLeft = RIGHT_TO_LEFT.test(text);
    const lines = [];
    const samplePoints = [];
    const styleKeys = new Set();
    const highlights = getHighlights();
    for (const run of runs) {
      const runLines = getLineBoxes(run);
      yield findRunDefect(run, runLines, isRightToLeft);
      yield* iterateHighlightDefects(run, highlights);
      for (const line of runLines) {
        if (!isRightToLeft && lines.length && !isInReadingOrder(lines.at(-1).rect, line.rect)) yield "the text runs are rendered out of order";
        lines.push(line);
      }
      if (!styleKeys.has(run.styleKey)) samplePoints.push([runLines[0], 0], [runLines.at(-1), 1]);
      styleKeys.add(run.styleKey);
    }
    if (!lines.length) return;
    const rightmost = lines.reduce((best, line) => (line.rect.right > best.rect.right ? line : best));
    const ends = new Set([rightmost, lines.at(-1)]);
    const unsampledLines = [...ends].filter((line) => !samplePoints.some(([sampledLine, fraction]) => sampledLine === line && fraction === 1));
    for (const [line, fraction] of [...visibility.findOverlaps(lines), ...samplePoints, ...unsampledLines.map((line) => [line, 1])]) {
      yield visibility.findDefectAt(line, fraction);
    }
  }

  return (output) => {
    const content = collectText(output);
    let concealed = null;
    if (content.text.trim()) for (concealed of iterateDefects(output, content)) if (concealed) break;
    const marked_as_error = output.matches(".error, [role=alert], [data-status=failed], [data-status=rejected]");
    return { text: content.text.slice(0, MAX_TEXT_LENGTH), marked_as_error, concealed };
  };
}
