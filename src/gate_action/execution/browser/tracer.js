// Runs before any script of a page, frame or listed worker, and reports each call into the module.
// It shares the page's realm and can be evaded, so its reports are diagnostics, not proof.
(channelName, reportViolation) => {
  // This script is prepended to each module that a worker imports. Only the first copy runs.
  if (typeof document === "undefined") {
    if (!dispatchEvent(new Event(channelName, { cancelable: true }))) return;
    addEventListener(channelName, (event) => event.preventDefault());
  }

  const INLINE_BYTES = 4096;
  const MAX_TEXT_BYTES = 1 << 20;
  const MAX_CONSOLE_LINES = 20;
  const UNTRACED_EXPORTS = /^(last_result|get_diagnostics|build_metadata)_(ptr|len)$/;
  const BUFFER_FIRST = /^(generate|load_model)$/;
  const SCALARS_ONLY = /^set_sampling_config/;

  const { apply, construct } = Reflect;
  const { btoa, origin: ownOrigin } = globalThis;
  const channel = new BroadcastChannel(channelName);
  const postReport = channel.postMessage.bind(channel);
  const computeDigest = crypto.subtle?.digest.bind(crypto.subtle, "SHA-256");
  const inWorker = typeof document === "undefined";
  const moduleDigests = new WeakMap();
  const instanceModules = new WeakMap();
  const tracedExports = new WeakMap();

  // Digests are computed asynchronously, so a queue keeps the reports in call order.
  let queue = Promise.resolve();
  const enqueueReport = (buildReport) => {
    queue = queue.then(buildReport).then(postReport, () => {});
  };
  const computeSha256 = async (bytes) =>
    Array.from(new Uint8Array(await computeDigest(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");
  // Firefox does not let the isolated world read this realm's byte arrays.
  const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

  const originals = new WeakMap();
  const getOriginal = originals.get.bind(originals);
  const createHook = (original, handler) => {
    // A Proxy trap inherited from Object.prototype would expose the original to the page.
    const hook = new Proxy(original, { __proto__: null, ...handler });
    originals.set(hook, original);
    if (original.prototype) original.prototype.constructor = hook;
    return hook;
  };
  const interceptMethod = (owner, name, handler) => {
    if (owner?.[name]) owner[name] = createHook(owner[name], handler);
  };
  const interceptGetter = (owner, name, transformValue) => {
    if (!owner) return;
    const { get } = Object.getOwnPropertyDescriptor(owner, name);
    Object.defineProperty(owner, name, { get: createHook(get, { apply: (target, self) => transformValue(apply(target, self, []), self) }) });
  };
  const createBeforeHandler = (callback) => ({
    apply: (target, self, args) => (callback(...args), apply(target, self, args)),
    construct: (target, args, newTarget) => (callback(...args), construct(target, args, newTarget)),
  });

  function traceExports(exports, moduleDigest) {
    const instance = Math.random().toString(36);
    const allocations = new Map();
    const getMemoryView = (pointer, size) => new Uint8Array(exports.memory.buffer, pointer >>> 0, size >>> 0);

    const describeArgument = (name, args, index) => {
      const value = args[index];
      const allocation = allocations.get(value);
      const isBuffer = BUFFER_FIRST.test(name) ? index === 0 : allocation && !SCALARS_ONLY.test(name);
      if (!isBuffer) return typeof value === "bigint" || typeof value === "string" ? String(value) : Number(value);
      const bytes = getMemoryView(value, Math.min(Number(args[index + 1] ?? Infinity), allocation?.size ?? Infinity));
      const buffer = { size: bytes.length, allocator: allocation?.allocator ?? "alloc" };
      if (bytes.length <= (name === "generate" ? MAX_TEXT_BYTES : INLINE_BYTES)) {
        return { ...buffer, data: toBase64(bytes) };
      }
      return computeSha256(bytes).then((sha256) => ({ ...buffer, sha256 }));
    };

    const readResult = () => {
      const size = exports.last_result_len() >>> 0;
      return size > MAX_TEXT_BYTES
        ? { trap: "last_result is too large" }
        : { result: toBase64(getMemoryView(exports.last_result_ptr(), size)) };
    };

    const traceCall = (name) => (target, self, args) => {
      const describedArgs = args.map((_, index) => describeArgument(name, args, index));
      let outcome;
      // The page stays responsive during a call in a worker, and would otherwise appear idle.
      if (inWorker) postReport({ kind: "busy" });
      try {
        const code = apply(target, self, args);
        outcome = { code: typeof code === "number" ? code : null, ...readResult() };
        return code;
      } catch (error) {
        outcome = { trap: String(error) };
        throw error;
      } finally {
        enqueueReport(async () => {
          const [module, ...args] = await Promise.all([moduleDigest, ...describedArgs]);
          return { kind: "call", instance, module, inWorker, export: name, args, ...outcome };
        });
      }
    };

    const createHandler = (name) => {
      if (name.startsWith("dealloc")) return createBeforeHandler((pointer) => allocations.delete(pointer));
      if (!name.startsWith("alloc")) return { apply: traceCall(name) };
      return {
        apply(target, self, args) {
          const pointer = apply(target, self, args);
          if (pointer) allocations.set(pointer, { size: Number(args[0]), allocator: name });
          return pointer;
        },
      };
    };

    const traced = Object.create(null);
    for (const [name, value] of Object.entries(exports)) {
      traced[name] = typeof value === "function" && !UNTRACED_EXPORTS.test(name) ? createHook(value, createHandler(name)) : value;
    }
    return Object.freeze(traced);
  }

  interceptGetter(WebAssembly.Instance.prototype, "exports", (exports, instance) => {
    if (!exports.generate || !exports.last_result_ptr) return exports;
    if (!tracedExports.has(instance)) {
      tracedExports.set(instance, traceExports(exports, moduleDigests.get(instanceModules.get(instance))));
    }
    return tracedExports.get(instance);
  });

  const { Module } = WebAssembly;
  const digestSource = (source) => (source instanceof Module ? null : computeSha256(source).catch(() => null));
  const recordModule = (source, sourceDigest) => (result) => {
    const module = source instanceof Module ? source : (result.module ?? result);
    if (sourceDigest) moduleDigests.set(module, sourceDigest);
    instanceModules.set(result.instance ?? result, module);
    return result;
  };
  for (const name of ["Module", "Instance"]) {
    interceptMethod(WebAssembly, name, {
      construct: (target, args, newTarget) => recordModule(args[0], digestSource(args[0]))(construct(target, args, newTarget)),
    });
  }
  for (const name of ["compile", "instantiate"]) {
    interceptMethod(WebAssembly, name, {
      apply: (target, self, args) => apply(target, self, args).then(recordModule(args[0], digestSource(args[0]))),
    });
    interceptMethod(WebAssembly, `${name}Streaming`, {
      async apply(target, self, [source, ...rest]) {
        const response = await source;
        const sourceDigest = response.clone().arrayBuffer().then(computeSha256, () => null);
        return recordModule(null, sourceDigest)(await apply(target, self, [response, ...rest]));
      },
    });
  }

  interceptMethod(globalThis.ServiceWorkerContainer?.prototype, "register", {
    apply(_target, _self, [script]) {
      reportViolation("service_worker", script);
      return Promise.reject(new DOMException("The operation is insecure.", "SecurityError"));
    },
  });
  // Firefox loses the CSP report of a beacon that is sent during unload.
  interceptMethod(globalThis.Navigator?.prototype, "sendBeacon", createBeforeHandler((url) => {
    const target = URL.parse(url, document.baseURI)?.origin;
    if (target?.startsWith("http") && ownOrigin !== "null" && target !== ownOrigin) reportViolation("beacon", `a beacon to ${target}`);
  }));
  // No CSP directive reports WebRTC, and its packets are dropped before they reach the proxy.
  interceptMethod(globalThis, "RTCPeerConnection", createBeforeHandler(() => reportViolation("webrtc", "a WebRTC connection")));
  if (globalThis.webkitRTCPeerConnection) globalThis.webkitRTCPeerConnection = RTCPeerConnection;

  // reader.js needs access to every shadow root, so a closed root is closed only in this realm.
  const closedRoots = new WeakSet();
  interceptMethod(globalThis.Element?.prototype, "attachShadow", {
    apply(target, host, [options]) {
      const mode = options?.mode;
      const root = apply(target, host, [{ ...options, mode: mode === "closed" ? "open" : mode }]);
      if (mode === "closed") closedRoots.add(root);
      return root;
    },
  });
  interceptGetter(globalThis.Element?.prototype, "shadowRoot", (root) => (closedRoots.has(root) ? null : root));
  interceptGetter(globalThis.ShadowRoot?.prototype, "mode", (mode, root) => (closedRoots.has(root) ? "closed" : mode));

  // A driver's override of the user agent does not apply to a shared worker.
  for (const name of ["userAgent", "appVersion"]) {
    interceptGetter(globalThis.WorkerNavigator?.prototype, name, (userAgent) => userAgent.replace("Headless", ""));
  }

  // Firefox has no preference that hides `navigator.webdriver`.
  if (navigator.webdriver) interceptGetter(Navigator.prototype, "webdriver", () => false);

  let consoleLineCount = 0;
  // Converting any other object to a string would run page code.
  const formatLogArgument = (part) => (part instanceof Error || Object(part) !== part ? String(part) : "[object]");
  const reportConsoleLine = (...parts) =>
    consoleLineCount++ < MAX_CONSOLE_LINES && postReport({ kind: "console", detail: parts.map(formatLogArgument).join(" ").slice(0, 500) });
  interceptMethod(console, "error", createBeforeHandler(reportConsoleLine));
  addEventListener("error", (event) => reportConsoleLine(event.message));
  addEventListener("unhandledrejection", (event) => reportConsoleLine(event.reason));

  interceptMethod(Function.prototype, "toString", { apply: (target, self) => apply(target, getOriginal(self) ?? self, []) });
}
