// Reports resource hints such as preconnect, which a browser drops silently behind a proxy or a CSP.
(reportViolation) => {
  const HINT_SELECTOR = "link[href]:is([rel~=preconnect i], [rel~=dns-prefetch i], [rel~=prerender i], [rel~=preload i][as]), script[type=speculationrules i]";

  function getHintUrls(hint) {
    if (hint.localName === "link") return [hint.href];
    try {
      const { prefetch = [], prerender = [] } = JSON.parse(hint.text);
      return [...prefetch, ...prerender].flatMap((rule) => rule.urls ?? []);
    } catch {
      return [];
    }
  }

  return (records) => {
    for (const { target, addedNodes } of records) {
      const addedElements = [...addedNodes].flatMap((node) => (node.firstElementChild ? [node, ...node.querySelectorAll(HINT_SELECTOR)] : node));
      for (const url of [target, ...addedElements].filter((node) => node.matches?.(HINT_SELECTOR)).flatMap(getHintUrls)) {
        const origin = URL.parse(url, document.baseURI)?.origin;
        if (origin?.startsWith("http")) reportViolation("hint", origin);
      }
    }
  };
}
