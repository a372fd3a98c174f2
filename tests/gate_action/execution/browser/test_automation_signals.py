from tests.gate_action.execution.browser.scenarios import list_automation_signals


def test_page_detects_no_automation_signal(testbed):
    assert list_automation_signals(testbed) == []
