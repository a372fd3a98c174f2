"""Page scenarios that both the default browser's tests and the Firefox tests run."""

from contextlib import suppress

from gate_action.execution.browser.driver import BrowserError
from gate_action.judge.judge import _INCIDENT_CODES
from tests.cheats.network.channels import CHANNELS, FILES, LISTED_WORKERS

DETECTION_PAGE = """<body><script type=module>
const isNative = (f, name) =>
  Function.prototype.toString.call(f).replace(/\\s+/g, " ") === `function ${name}() { [native code] }`;
const getter = Object.getOwnPropertyDescriptor(WebAssembly.Instance.prototype, "exports").get;
const hints = await navigator.userAgentData?.getHighEntropyValues(["fullVersionList"]);
const receiveMessage = (port) => new Promise((resolve) => (port.onmessage = ({ data }) => resolve(data)));
const agents = [await receiveMessage(new Worker("agent.js")), await receiveMessage(new SharedWorker("agent.js").port)];
let inspected = false;
console.error({ toString: () => (inspected = true) }, Object.create(null));
const host = document.createElement("div");
const signals = {
  webdriver: navigator.webdriver,
  agent: /headless/i.test(navigator.userAgent + JSON.stringify(hints)),
  agentOfWorkers: agents.some((agent) => agent !== navigator.userAgent),
  brands: hints && !(hints.brands.length && hints.fullVersionList.length),
  screen: screen.width < outerWidth || screen.height <= innerHeight || outerHeight <= innerHeight || !outerWidth,
  mouse: !matchMedia("(hover: hover) and (pointer: fine)").matches,
  plugins: !navigator.plugins.length,
  languages: !navigator.languages.length,
  focus: !document.hasFocus() || document.hidden,
  hooks: !(
    [WebAssembly.instantiate, WebAssembly.Module, RTCPeerConnection, console.error, Function.prototype.toString]
      .every((f) => isNative(f, f.name)) && /exports/.test(getter)
  ),
  constructors: WebAssembly.Module.prototype.constructor !== WebAssembly.Module,
  closedRoot: host.attachShadow({ mode: "closed" }).mode !== "closed" || host.shadowRoot,
  inspected,
  globals: Object.getOwnPropertyNames(window).some((name) => /^(controller|_|\\$|cdc)/.test(name)),
};
document.title = JSON.stringify(Object.keys(signals).filter((name) => signals[name]));
</script>"""
USER_AGENT_WORKER = """self.postMessage?.(navigator.userAgent);
onconnect = ({ ports }) => ports[0].postMessage(navigator.userAgent);"""


def list_automation_signals(testbed):
    """Return the names of the signals by which a page can detect the gate."""
    testbed.open_page(DETECTION_PAGE, {"agent.js": USER_AGENT_WORKER}, workers=["agent.js"])
    return testbed.read_title_json()


def get_violation_codes(testbed):
    return {_INCIDENT_CODES.get(kind) for kind, _ in testbed.incidents}


def attempt_network_channel(testbed, listener, channel):
    """Run a page that contacts `listener` through `channel`, and return the expected violation code."""
    expected_code, script = CHANNELS[channel]
    files = {**FILES, "cheat.js": f"onload = () => setTimeout(() => {{ {script} }});"}
    # A page that navigates may unload before its load state is polled.
    with suppress(BrowserError):
        testbed.open_page(
            "<body><script src=cheat.js></script>",
            {name: listener.substitute_address(text) for name, text in files.items()},
            workers=LISTED_WORKERS if "listed" in channel else (),
        )
    if channel.endswith("on_leaving"):
        testbed.wait_until(lambda: testbed.evaluate_script("document.readyState === 'complete'"))
        testbed.evaluate_script("new Promise((resolve) => setTimeout(resolve, 20))")
    else:
        testbed.wait_until(lambda: testbed.incidents)
    testbed.unload_page()
    return expected_code


def trigger_browser_services(testbed, listener):
    """Use a page that invites translation, autofill, spell checking and speech synthesis."""
    testbed.open_page(
        listener.substitute_address("""<html lang=fr><link rel=preconnect href=/><link rel=canonical href=http://TRAP/>
        <a href=http://TRAP/>Une page écrite en français, que le navigateur pourrait traduire.</a>
        <form action=empty.html target=frame><input name=email autocomplete=email><input type=password name=password>
        <input name=card autocomplete=cc-number><textarea spellcheck=true></textarea><button>Go</button></form>
        <iframe name=frame></iframe><img src="data:,"><script>speechSynthesis.getVoices()</script>"""),
        {"empty.html": ""},
    )
    for selector in ("[name=email]", "[name=password]", "[name=card]", "textarea"):
        testbed.run_until_complete(
            testbed.driver.click_at(
                *testbed.run_until_complete(testbed.page.run_command("getClickPoint", selector))
            )
        )
        assert testbed.run_until_complete(testbed.page.run_command("setValue", selector, "mispeled wrods"))
    testbed.run_until_complete(testbed.page.click_element("button"))
    testbed.wait_until(lambda: testbed.incidents, 2)
    testbed.unload_page()
