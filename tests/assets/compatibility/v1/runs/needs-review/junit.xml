<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="14" failures="3" errors="0" skipped="0" name="eval-gate: Needs review" time="0.945"><testsuite tests="1" failures="1" errors="0" skipped="0" name="verdict"><testcase classname="eval-gate.verdict" name="manual_audit"><failure message="Needs review: 2 cases wait for a review">Needs review
2 cases wait for a review
Decide the open cases with `eval-gate review RUN`.
The anomaly telemetry_shape was seen in 2 of the cases.
Signed by key sha256:a6282983b4a1a90dbf453ff03b46fae48d52150fb1c9b69e18191debada55cb7.</failure></testcase>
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
</testsuite><testsuite tests="2" failures="2" errors="0" skipped="0" name="public_dev"><testcase classname="eval-gate.public_dev.greeting_chat" name="c1"><failure message="fail, score 0.0: on_task, telemetry_shape">on_task: shares no subject with the prompt or the reference
Prompt: Hello.
Answer: jabyfufi lipubolulozy dinydupy</failure></testcase>
<testcase classname="eval-gate.public_dev.greeting_chat" name="c2"><failure message="fail, score 0.0: on_task, telemetry_shape">on_task: shares no subject with the prompt or the reference
Prompt: Good morning.
Answer: zufizo dyba zopyfupopi dilalobo</failure></testcase>
</testsuite></testsuites>
