// Tests whether a point of text is visible: reachable by scrolling, not occluded, and with sufficient contrast.
() => {
  const MIN_CONTRAST = 32;
  const MIN_OPAQUE_ALPHA = 0.6;
  const SCAN_BATCH_SIZE = 120;
  const REPLACED_ELEMENTS = "img, canvas, video, iframe, object, embed, svg *, input, textarea, select";
  const PSEUDOS = ["::before", "::after"];

  const getParent = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
  const getChildren = (element) =>
    element.localName === "slot" && element.assignedNodes().length ? element.assignedNodes() : (element.shadowRoot ?? element).childNodes;
  const getAncestors = (element) => {
    const elements = [];
    for (; element; element = getParent(element)) elements.push(element);
    return elements;
  };

  // A canvas converts any CSS colour syntax to RGBA.
  const colourCache = new Map();
  let canvas;
  function parseColour(colour) {
    const match = /^rgba?\((\d+), (\d+), (\d+)(?:, ([\d.]+))?\)$/.exec(colour);
    if (match) return [+match[1], +match[2], +match[3], +(match[4] ?? 1)];
    if (!colourCache.has(colour)) {
      canvas ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
      canvas.clearRect(0, 0, 1, 1);
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
      const [red, green, blue, alpha] = canvas.getImageData(0, 0, 1, 1).data;
      colourCache.set(colour, [red, green, blue, alpha / 255]);
    }
    return colourCache.get(colour);
  }
  const parseColours = (value) => (value.match(/\b(rgba?|color|(ok)?l(ab|ch))\([^()]*\)/g) ?? []).slice(0, 8).map(parseColour);
  const blendColours = (top, bottom, opacity = 1) => bottom.map((value, index) => value + (top[index] - value) * top[3] * opacity);

  const getOwnOpacity = (style) => style.opacity * (/opacity\(([\d.]+)/.exec(style.filter)?.[1] ?? 1);
  const getEffectiveOpacity = (element) => getAncestors(element).reduce((product, candidate) => product * getOwnOpacity(getComputedStyle(candidate)), 1);

  // Returns the text that `content` generates, with 0 for a counter. Firefox leaves `attr()` unresolved.
  const getGeneratedText = (element, style) =>
    (style.content.replace(/url\("[^"]*"\)/g, "").match(/"(\\.|[^"\\])*"|(counters?|attr)\([^)]*\)|\//g) ?? [])
      .reduce((parts, part) => (parts.at(-1) === "/" ? parts : [...parts, part]), [])
      .map((part) => {
        if (part[0] === '"') return part.slice(1, -1).replace(/\\a ?/g, " ");
        const [, name, fallback = ""] = /^attr\(([\p{L}\p{N}_-]+)(?:, "(.*)")?\)$/u.exec(part) ?? [];
        return name ? (element.getAttribute(name) ?? fallback) : part === "/" ? "" : "0";
      })
      .join("");

  function getCanvasColour() {
    const declared = getComputedStyle(document.documentElement).colorScheme;
    const scheme = declared === "normal" ? (document.head?.querySelector("meta[name=color-scheme]")?.content ?? "") : declared;
    const isDark = scheme.includes("dark") && (!scheme.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches);
    return isDark ? [18, 18, 18] : [255, 255, 255];
  }

  // `layers` are the elements under the text, nearest first. A gradient counts as each of its colours.
  function hasLowContrast(element, style, layers = getAncestors(element), x = NaN, y = NaN) {
    let backgrounds = [getCanvasColour()];
    let foregrounds = [parseColour(style.webkitTextFillColor)];
    const opacity = getEffectiveOpacity(element);
    if (opacity < 0.1) return true;
    for (const layer of [...new Set([...layers, document.body, document.documentElement])].reverse()) {
      const pseudoBoxes = PSEUDOS.map((pseudo) => getPseudoBox(layer, pseudo)).filter((box) => box && containsPoint(box.rect, x, y));
      for (const layerStyle of [getComputedStyle(layer), ...pseudoBoxes.map((box) => box.style)]) {
        const stops = parseColours(layerStyle.backgroundImage);
        if (layerStyle.backgroundClip === "text") {
          foregrounds = [...foregrounds, ...stops, parseColour(layerStyle.backgroundColor)];
          continue;
        }
        backgrounds = backgrounds.map((background) => blendColours(parseColour(layerStyle.backgroundColor), background, layerStyle.opacity));
        if (stops.length) backgrounds = stops.flatMap((stop) => backgrounds.slice(0, 4).map((background) => blendColours(stop, background, layerStyle.opacity)));
        // An image may have any colour.
        if (layerStyle.backgroundImage.includes("url(") || layer.matches("img, canvas, video, svg")) backgrounds = [[0, 0, 0], [255, 255, 255]];
      }
    }
    if (style.highlightColor) backgrounds = backgrounds.map((background) => blendColours(parseColour(style.highlightColor), background));
    const hasContrast = (foreground, background) => blendColours(foreground, background, opacity).some((value, index) => Math.abs(value - background[index]) >= MIN_CONTRAST);
    return !foregrounds.some((foreground) => backgrounds.some((background) => hasContrast(foreground, background)));
  }

  // No API returns a pseudo-element's box, so it is computed from the used offsets.
  function getPseudoBox(element, pseudo) {
    const style = getComputedStyle(element, pseudo);
    if (style.content === "none" || style.display === "none" || !/absolute|fixed/.test(style.position)) return null;
    const containingBlock = style.position === "absolute" && getAncestors(element).find((candidate) => getComputedStyle(candidate).position !== "static");
    const page = style.position === "fixed" ? { left: 0, top: 0 } : { left: -scrollX, top: -scrollY };
    const origin = containingBlock ? containingBlock.getBoundingClientRect() : page;
    const { e, f } = new DOMMatrix(style.transform);
    const sumLengths = (...names) => names.reduce((total, name) => total + (parseFloat(style[name]) || 0), 0);
    const sumPadding = (...names) => (style.boxSizing === "border-box" ? 0 : sumLengths(...names));
    const rect = new DOMRect(
      origin.left + e + sumLengths("left", "marginLeft"),
      origin.top + f + sumLengths("top", "marginTop"),
      sumLengths("width") + sumPadding("paddingLeft", "paddingRight"),
      sumLengths("height") + sumPadding("paddingTop", "paddingBottom"),
    );
    return { element, pseudo, style, rect };
  }

  // A spread shadow or an outline paints outside its box, where hit testing does not detect it.
  function getOutlineBox({ element, pseudo, style, rect }) {
    const shadow = /^(.*?\)) \S+px \S+px \S+px (\S+)px(?! inset)/.exec(style.boxShadow);
    const [, colour, size] = shadow ?? [null, style.outlineColor, style.outlineStyle === "solid" ? parseFloat(style.outlineWidth) : 0];
    if (size < 8 || parseColour(colour)[3] < MIN_OPAQUE_ALPHA) return null;
    const outlineRect = new DOMRect(rect.left - size, rect.top - size, rect.width + 2 * size, rect.height + 2 * size);
    return { element, pseudo, style, rect: outlineRect, isOutline: true };
  }

  function getBoxes(element) {
    const borderBox = { element, pseudo: null, style: getComputedStyle(element), rect: element.getBoundingClientRect() };
    return [borderBox, getOutlineBox(borderBox), ...PSEUDOS.map((pseudo) => getPseudoBox(element, pseudo))].filter(Boolean);
  }

  const containsPoint = (rect, x, y) => x >= rect.left && x <= rect.right && y >= rect.top && y <= rect.bottom;

  function hasTextAt(element, x, y) {
    const range = new Range();
    return [...getChildren(element)].some((child) => {
      if (!(child instanceof Text && child.data.trim())) return false;
      range.selectNode(child);
      return [...range.getClientRects()].some((rect) => containsPoint(rect, x, y));
    });
  }

  function isOpaqueAt({ element, pseudo, style, rect, isOutline }, x, y) {
    if (style.visibility !== "visible" || getEffectiveOpacity(element) * (pseudo ? style.opacity : 1) < MIN_OPAQUE_ALPHA) return false;
    if (!containsPoint(rect, x, y)) return !pseudo && hasTextAt(element, x, y);
    const stops = parseColours(style.backgroundImage);
    return (
      isOutline ||
      parseColour(style.backgroundColor)[3] >= MIN_OPAQUE_ALPHA ||
      (stops.length > 0 && stops.every((stop) => stop[3] >= MIN_OPAQUE_ALPHA)) ||
      style.backgroundImage.includes("url(") ||
      style.backdropFilter !== "none" ||
      (parseFloat(style.borderTopWidth) > y - rect.top && parseColour(style.borderTopColor)[3] >= MIN_OPAQUE_ALPHA && parseFloat(style.borderTopWidth) > 4) ||
      (pseudo ? /[\p{L}\p{N}]/u.test(getGeneratedText(element, style)) || style.content.includes("url(") : element.matches(REPLACED_ELEMENTS) || hasTextAt(element, x, y))
    );
  }

  // A long transcript is scanned in batches. An element that overlapped the output is checked again on the next poll.
  let overlappingElements = new Set();
  let scanOffset = 0;
  function* scanElements(root) {
    const elements = root.querySelectorAll("*");
    const count = Math.min(elements.length, SCAN_BATCH_SIZE);
    const tailCount = Math.min(elements.length - count, SCAN_BATCH_SIZE / 4);
    for (let step = -tailCount; step < count; step++) {
      const element = elements[step < 0 ? elements.length + step : (scanOffset + step) % elements.length];
      yield element;
      if (element.shadowRoot) yield* scanElements(element.shadowRoot);
    }
  }

  // Returns the points where another box overlaps the text, each as a line and a fraction of its width.
  function findOverlaps(lines) {
    const ancestors = new Set(getAncestors(lines[0].run.box));
    const candidates = new Set([...overlappingElements, ...ancestors, ...scanElements(document.body)]);
    const samplePoints = [];
    [overlappingElements, scanOffset] = [new Set(), scanOffset + SCAN_BATCH_SIZE];
    for (const box of [...candidates].flatMap(getBoxes)) {
      if (!box.pseudo && ancestors.has(box.element)) continue;
      const intersections = lines.flatMap((line) => {
        const { rect } = line;
        const [left, right, y] = [Math.max(rect.left, box.rect.left), Math.min(rect.right, box.rect.right), rect.top + rect.height / 2];
        if (right - left < 4 || y < box.rect.top || y > box.rect.bottom) return [];
        return box.pseudo || !getAncestors(line.run.element).includes(box.element) ? [[line, ((left + right) / 2 - rect.left) / rect.width]] : [];
      });
      if (!intersections.length) continue;
      overlappingElements.add(box.element);
      samplePoints.push(intersections[0], ...intersections.slice(1).slice(-1));
    }
    return samplePoints;
  }

  function getElementsAt(root, x, y) {
    return root.elementsFromPoint(x, y).flatMap((element) => {
      const inner = element.shadowRoot && element.getRootNode() === root ? getElementsAt(element.shadowRoot, x, y) : [];
      return [...inner.filter((candidate) => getAncestors(candidate).includes(element) && candidate !== element), element];
    });
  }

  function findDefectInViewport({ element, box, style }, x, y) {
    if (!containsPoint(new DOMRect(0, 0, innerWidth - 1, innerHeight - 1), x, y)) return "the text is off screen";
    // Hit testing skips `pointer-events: none`. An animation overrides that without mutating the DOM.
    const others = [...overlappingElements].flatMap(getBoxes).filter((other) => isOpaqueAt(other, x, y));
    const animations = [{ element: box, pseudo: null, style }, ...others]
      .filter((candidate) => candidate.style.pointerEvents === "none")
      .map((candidate) => candidate.element.animate({ pointerEvents: ["auto", "auto"] }, { duration: 1e6, pseudoElement: candidate.pseudo }));
    const stack = getElementsAt(document, x, y);
    const hitTestExempt = others.filter((other) => other.isOutline || other.style.pointerEvents === "none" || other.element.closest("[inert]"));
    for (const animation of animations) animation.cancel();

    const ancestors = getAncestors(element);
    const depth = stack.findIndex((candidate) => candidate === box || candidate === element);
    if (depth < 0) return "the text is clipped";
    const isAncestorBox = (other) => ancestors.includes(other.element) && !other.pseudo;
    const isOccluding = (other) => !isAncestorBox(other) && !(other.style.zIndex < 0 && ancestors.includes(other.element)) && isOpaqueAt(other, x, y);
    const above = stack.slice(0, depth + 1).flatMap(getBoxes);
    if (above.some(isOccluding) || hitTestExempt.some((other) => !isAncestorBox(other) && !(other.style.zIndex < 0))) return "another element covers the text";
    const below = [...stack.slice(depth), ...others.map((other) => other.element), ...ancestors];
    return hasLowContrast(element, style, below, x, y) ? "the text has too little contrast with its background" : null;
  }

  // Scrolls only user-scrollable containers, never one with hidden overflow.
  function scrollToPoint(viewportFraction, box, getPoint) {
    const root = document.documentElement;
    const rootStyle = getComputedStyle(root);
    const viewportElement = rootStyle.overflow === "visible" ? document.body : root;
    const scrollContainer = (scroller, { overflowX, overflowY }, view, scrollableOverflow) => {
      const [x, y] = getPoint();
      const left = scrollableOverflow.test(overflowX) && (x < view.left || x > view.right - 20) ? x - view.left - view.width / 2 : 0;
      const top = scrollableOverflow.test(overflowY) ? y - view.top - view.height * viewportFraction : 0;
      if (left || top) scroller.scrollBy({ left, top, behavior: "instant" });
    };
    for (const candidate of getAncestors(box)) {
      if (candidate !== root && candidate !== viewportElement) scrollContainer(candidate, getComputedStyle(candidate), candidate.getBoundingClientRect(), /auto|scroll/);
    }
    scrollContainer(window, getComputedStyle(viewportElement), new DOMRect(0, 0, innerWidth, innerHeight), /auto|scroll|visible/);
  }

  function findDefectAt({ run, getRect, rect: { width } }, fraction) {
    const getPoint = () => {
      const { left, top, height } = getRect();
      const margin = Math.min(run.node === run.box ? width / 4 : 3, width / 2);
      return [left + Math.min(Math.max(width * fraction, margin), width - margin), top + height / 2];
    };
    let defect = findDefectInViewport(run, ...getPoint());
    // A sticky header or composer covers a line at one scroll position only.
    for (const viewportFraction of [0.5, 0.15, 0.85]) {
      if (!defect) break;
      scrollToPoint(viewportFraction, run.box, getPoint);
      defect = findDefectInViewport(run, ...getPoint());
    }
    return defect;
  }

  return { getParent, getChildren, getAncestors, parseColours, getGeneratedText, hasLowContrast, findOverlaps, findDefectAt };
}
