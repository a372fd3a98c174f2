// Enters input and reads output. Runs in an isolated world, which page scripts cannot access or patch.
(channelName, readElement, reportHints) => {
  const MAX_TRACE_MIB = 6;
  const reports = [];
  let traceBytes = 0;
  let hasChanged = false;
  let resolveWait = () => {};
  let outputSelector = null;
  let outputElement = null;
  let hasMutated = false;
  let previousValue;
  let isUiIdle = () => true;
  let isFramePainted = true;

  const isTraceTooLarge = () => traceBytes > MAX_TRACE_MIB << 20;
  const signalChange = () => {
    hasChanged = true;
    resolveWait();
  };
  new BroadcastChannel(channelName).onmessage = ({ data }) => {
    traceBytes += JSON.stringify(data).length;
    if (!isTraceTooLarge()) reports.push(data);
    signalChange();
  };
  const mutationObserver = new MutationObserver((records) => {
    hasMutated ||= records.some(({ target }) => outputElement?.contains(target) || outputElement?.shadowRoot?.contains(target));
    reportHints(records);
    signalChange();
  });
  const observeRoot = (root) => mutationObserver.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  observeRoot(document);

  const waitForChange = (timeoutMs) =>
    new Promise((resolve) => {
      if (hasChanged) return resolve();
      const timer = setTimeout(resolve, timeoutMs);
      resolveWait = () => (clearTimeout(timer), resolve());
    }).then(() => {
      hasChanged = false;
      resolveWait = () => {};
    });

  // `host >>> inner` searches the shadow root of the last match of `host`.
  const findElements = (selector) =>
    selector.split(">>>").reduce((hosts, part) => {
      const root = hosts ? hosts[hosts.length - 1]?.shadowRoot : document;
      if (hosts && root) observeRoot(root);
      return root?.querySelectorAll(part) ?? [];
    }, null);
  const findElement = (selector) => findElements(selector)[0] ?? null;
  const findLastOutput = () => {
    const matches = findElements(outputSelector);
    const last = matches[matches.length - 1] ?? null;
    if (last?.shadowRoot) observeRoot(last.shadowRoot);
    return last;
  };
  const isEnabled = (element) => element && !element.matches(":disabled, [aria-disabled=true], [readonly]");
  const getValue = (element) => (element.type === "checkbox" ? String(element.checked) : (element.value ?? element.innerText));
  const hasValue = (element, value) =>
    element.isContentEditable
      ? getValue(element).replace(/\s+/g, " ").trim() === value.replace(/\s+/g, " ")
      : getValue(element) === value || (getValue(element) !== "" && Number(getValue(element)) === Number(value));

  function enterValue(element, value) {
    // Only numeric fields compare numerically: the prompt "07" differs from "7".
    if (element.matches("select, [type=number], [type=range]") ? hasValue(element, value) : getValue(element) === value) return true;
    element.focus({ preventScroll: true });
    if (element.type === "checkbox") {
      element.click();
    } else if (element.getRootNode().activeElement === element && !element.matches("select, [type=range]")) {
      // execCommand dispatches trusted events but triggers one layout per line, so it inserts only the last character.
      const prefix = element.localName === "textarea" ? value.replace(/.$/su, "") : "";
      if (prefix) {
        element.value = prefix;
        element.setSelectionRange(prefix.length, prefix.length);
      } else {
        document.execCommand("selectAll");
      }
      document.execCommand("insertText", false, value.slice(prefix.length));
      element.blur();
    } else {
      element.value = value;
      for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
    }
    return hasValue(element, value);
  }

  function getClickPoint(element) {
    if (!isEnabled(element)) return null;
    // The nearest scroll position may be under a sticky header.
    for (const block of ["nearest", "center"]) {
      element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
      const { left, top, width, height } = element.getBoundingClientRect();
      const [x, y] = [left + width / 2, top + height / 2];
      if (element.contains(element.getRootNode().elementFromPoint(x, y))) return [x, y];
    }
    return null;
  }

  const hasNavigatedAway = () => location.protocol !== "http:";

  const commands = {
    isComplete: () => document.readyState === "complete",

    getLoadState: () => (location.href === "about:blank" || document.readyState === "loading" ? "loading" : hasNavigatedAway() ? "away" : "loaded"),

    describeElement: (selector) => {
      try {
        const element = findElement(selector);
        const getNumericAttribute = (name) => (element.hasAttribute(name) ? parseFloat(element.getAttribute(name)) : null);
        return element && { tag: element.localName, min: getNumericAttribute("min"), max: getNumericAttribute("max"), step: getNumericAttribute("step") };
      } catch {
        return { tag: "invalid selector" };
      }
    },

    getClickPoint: (selector) => getClickPoint(findElement(selector)),

    setValue: (selector, value) => Boolean(isEnabled(findElement(selector))) && enterValue(findElement(selector), value),

    async uploadFile(selector, path) {
      if (!isEnabled(findElement(selector))) return false;
      const files = new DataTransfer();
      files.items.add(new File([await (await fetch(path)).blob()], decodeURIComponent(path.split("/").pop())));
      findElement(selector).files = files.files;
      for (const type of ["input", "change"]) findElement(selector).dispatchEvent(new Event(type, { bubbles: true }));
      return true;
    },

    // Fills `fields` in order. Returns the click point of `submit`, or the pending or rejected selector.
    fillFields(fields, submit, ready, newOutputSelector) {
      if (ready && !findElement(ready)) return { pending: ready };
      for (const [selector, value] of fields) {
        if (!isEnabled(findElement(selector))) return { pending: selector };
        if (!enterValue(findElement(selector), value) || findElement(selector).validity?.valid === false) return { rejected: selector };
      }
      const point = getClickPoint(findElement(submit));
      outputSelector = newOutputSelector;
      outputElement = findLastOutput();
      reportHints(mutationObserver.takeRecords());
      hasMutated = false;
      previousValue = outputElement?.value;
      const label = findElement(submit)?.textContent;
      isUiIdle = () => (!ready || findElement(ready)) && findElement(submit).textContent === label;
      return point ? { point, label } : { pending: submit };
    },

    async pollPage(timeoutMs, submit, isAwaiting) {
      if (hasNavigatedAway()) throw new Error("the page navigated to a non-HTTP URL or an error page");
      if (timeoutMs) await waitForChange(timeoutMs);
      if (isAwaiting && isTraceTooLarge()) throw new Error(`the trace of module calls exceeded ${MAX_TRACE_MIB} MiB for one prompt`);
      // A page may poll the module for as long as it waits for a prompt.
      if (!isAwaiting) traceBytes = 0;
      const element = outputSelector && findLastOutput();
      const hasPainted = isFramePainted;
      if (hasPainted) requestAnimationFrame(() => (isFramePainted = true));
      isFramePainted = false;
      return {
        hasPainted,
        reports: reports.splice(0),
        output: element && readElement(element),
        hasMutated: hasMutated || (outputSelector !== null && (findLastOutput() !== outputElement || outputElement?.value !== previousValue)),
        isIdle: Boolean(isEnabled(findElement(submit)) && isUiIdle()),
      };
    },

    countServiceWorkers: async () => ((await navigator.serviceWorker?.getRegistrations()) ?? []).length,
  };

  globalThis.controller ??= async (name, args) =>
    JSON.stringify((await commands[name](...args)) ?? null, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
}
