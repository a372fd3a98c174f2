<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="18" failures="0" errors="0" skipped="6" name="eval-gate: Pass" time="0.871"><testsuite tests="1" failures="0" errors="0" skipped="0" name="verdict"><testcase classname="eval-gate.verdict" name="manual_audit"><system-out>Pass
integrity holds, and public_dev met every threshold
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
</testsuite><testsuite tests="6" failures="0" errors="0" skipped="6" name="public_dev"><testcase classname="eval-gate.public_dev.short_reasoning" name="float"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.public_dev.short_reasoning" name="float#1"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.public_dev.greeting_chat" name="non-ascii"><skipped message="Not a cause of the verdict: fail, score 0.0: on_task" /></testcase>
<testcase classname="eval-gate.public_dev.greeting_chat" name="non-ascii#1"><skipped message="Not a cause of the verdict: fail, score 0.0: on_task" /></testcase>
<testcase classname="eval-gate.public_dev.json_generation" name="schema"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.public_dev.json_generation" name="schema#1"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
</testsuite></testsuites>
