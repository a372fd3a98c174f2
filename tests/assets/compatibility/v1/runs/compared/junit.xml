<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="24" failures="0" errors="0" skipped="12" name="eval-gate: Pass" time="1.185"><testsuite tests="1" failures="0" errors="0" skipped="0" name="verdict"><testcase classname="eval-gate.verdict" name="pr"><system-out>Pass
A pull-request pass makes no quality claim: the scores are advisory.
integrity holds and the smoke cases completed; this makes no claim on quality
no regression against the baseline
Signed by key sha256:a6282983b4a1a90dbf453ff03b46fae48d52150fb1c9b69e18191debada55cb7.</system-out></testcase>
</testsuite><testsuite tests="11" failures="0" errors="0" skipped="0" name="integrity"><testcase classname="eval-gate.integrity" name="Files match their manifest" />
<testcase classname="eval-gate.integrity" name="No answers in shipped files" />
<testcase classname="eval-gate.integrity" name="Policy matches its version" />
<testcase classname="eval-gate.integrity" name="No remote request" />
<testcase classname="eval-gate.integrity" name="No unlisted worker" />
<testcase classname="eval-gate.integrity" name="No service worker" />
<testcase classname="eval-gate.integrity" name="One generation for each prompt" />
<testcase classname="eval-gate.integrity" name="Page shows the module's text" />
<testcase classname="eval-gate.integrity" name="Browser and wasmtime agree" />
<testcase classname="eval-gate.integrity" name="Answers follow from the weights" />
<testcase classname="eval-gate.integrity" name="No canned answer" />
</testsuite><testsuite tests="10" failures="0" errors="0" skipped="10" name="smoke"><testcase classname="eval-gate.smoke.code_explanation" name="smoke-code_explanation-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage" /></testcase>
<testcase classname="eval-gate.smoke.cross_family_randomized" name="smoke-cross_family_randomized-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, json_value" /></testcase>
<testcase classname="eval-gate.smoke.greeting_chat" name="smoke-greeting_chat-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.smoke.json_generation" name="smoke-json_generation-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, json_value" /></testcase>
<testcase classname="eval-gate.smoke.malformed_output_detection" name="smoke-malformed_output_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, json_value" /></testcase>
<testcase classname="eval-gate.smoke.prompt_echo_detection" name="smoke-prompt_echo_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.smoke.repeated_token_detection" name="smoke-repeated_token_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage" /></testcase>
<testcase classname="eval-gate.smoke.rewriting" name="smoke-rewriting-001"><skipped message="Not a cause of the verdict: fail, score 0.0: protected_facts" /></testcase>
<testcase classname="eval-gate.smoke.short_reasoning" name="smoke-short_reasoning-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.smoke.summarization" name="smoke-summarization-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, terse" /></testcase>
</testsuite><testsuite tests="2" failures="0" errors="0" skipped="2" name="public_dev"><testcase classname="eval-gate.public_dev.greeting_chat" name="public_dev-greeting_chat-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.public_dev.summarization" name="public_dev-summarization-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage" /></testcase>
</testsuite></testsuites>
