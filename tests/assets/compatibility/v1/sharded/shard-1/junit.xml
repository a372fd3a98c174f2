<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="24" failures="0" errors="1" skipped="23" name="eval-gate: Incomplete (PROVISIONAL)" time="3.397"><testsuite tests="1" failures="0" errors="1" skipped="0" name="verdict"><testcase classname="eval-gate.verdict" name="pr"><error message="Incomplete (PROVISIONAL): shard 1/2 is finished; `eval-gate merge` gives the verdict">Incomplete (PROVISIONAL)
PROVISIONAL: this run has no verdict, and none of its figures is verified.
shard 1/2 is finished; `eval-gate merge` gives the verdict
Finish the run with `eval-gate run --resume --out RUN`, or join shards with `eval-gate merge`.
Not signed.</error></testcase>
</testsuite><testsuite tests="11" failures="0" errors="0" skipped="11" name="integrity"><testcase classname="eval-gate.integrity" name="Files match their manifest"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No answers in shipped files"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="Policy matches its version"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No remote request"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No unlisted worker"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No service worker"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="One generation for each prompt"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="Page shows the module's text"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="Browser and wasmtime agree"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="Answers follow from the weights"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No canned answer"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
</testsuite><testsuite tests="10" failures="0" errors="0" skipped="10" name="smoke"><testcase classname="eval-gate.smoke.code_explanation" name="smoke-code_explanation-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.cross_family_randomized" name="smoke-cross_family_randomized-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.greeting_chat" name="smoke-greeting_chat-001"><skipped message="PROVISIONAL: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.smoke.json_generation" name="smoke-json_generation-001"><skipped message="PROVISIONAL: fail, score 0.0: json_parse, json_value" /></testcase>
<testcase classname="eval-gate.smoke.malformed_output_detection" name="smoke-malformed_output_detection-001"><skipped message="PROVISIONAL: fail, score 0.0: json_parse, json_value" /></testcase>
<testcase classname="eval-gate.smoke.prompt_echo_detection" name="smoke-prompt_echo_detection-001"><skipped message="PROVISIONAL: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.smoke.repeated_token_detection" name="smoke-repeated_token_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.rewriting" name="smoke-rewriting-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.short_reasoning" name="smoke-short_reasoning-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.summarization" name="smoke-summarization-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
</testsuite><testsuite tests="2" failures="0" errors="0" skipped="2" name="public_dev"><testcase classname="eval-gate.public_dev.greeting_chat" name="public_dev-greeting_chat-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.summarization" name="public_dev-summarization-001"><skipped message="PROVISIONAL: fail, score 0.0: nugget_coverage, protected_facts, terse" /></testcase>
</testsuite></testsuites>
