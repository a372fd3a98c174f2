// Reports a violation that causes no request of its own. The request made here violates the CSP, so the CSP
// report reaches the proxy even from a sandboxed frame, a pop-up or an unloading page.
(origin) => {
  const sendRequest = fetch.bind(globalThis);
  const encodeDetail = encodeURIComponent;
  return (kind, detail) =>
    void sendRequest(`${origin}/${kind}/${encodeDetail(`${detail}`.toWellFormed())}`, { keepalive: true }).catch(() => {});
}
