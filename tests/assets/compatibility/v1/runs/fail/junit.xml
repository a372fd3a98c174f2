<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="24" failures="3" errors="0" skipped="10" name="eval-gate: Fail" time="1.246"><testsuite tests="1" failures="1" errors="0" skipped="0" name="verdict"><testcase classname="eval-gate.verdict" name="pr"><failure message="Fail: public_dev scores 0.0 overall, under 84; public_dev scores 0.0 on greeting_chat, under 75; public_dev scores 0.0 on summarization, under 75">Fail
public_dev scores 0.0 overall, under 84
public_dev scores 0.0 on greeting_chat, under 75
public_dev scores 0.0 on summarization, under 75
Start with the failing cases of the weakest area. If this model was never meant to reach these thresholds, `eval-gate calibrate RUN` proposes a profile that it can hold.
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
</testsuite><testsuite tests="2" failures="2" errors="0" skipped="0" name="public_dev"><testcase classname="eval-gate.public_dev.greeting_chat" name="public_dev-greeting_chat-001"><failure message="fail, score 0.0: nugget_coverage, protected_facts">nugget_coverage: covers 0 of 2 nuggets
protected_facts: keeps 0 of 2 protected facts
Prompt: Greet Norman by name in a friendly tone and mention the sunny weather. Work in the name of their town, Larkhaven. My last message went to Hannah, who must not come up in this one. Use at most two sentences and 18 words, and do not repeat my wording.
Answer: ly dykylolukafi pi pilo pigo fyjada</failure></testcase>
<testcase classname="eval-gate.public_dev.summarization" name="public_dev-summarization-001"><failure message="fail, score 0.0: nugget_coverage, protected_facts">nugget_coverage: covers 0 of 7 nuggets
protected_facts: keeps 0 of 2 protected facts
Prompt: Condense this incident report into at most 50 words. Say how long it lasted and how many customers it affected, and stick to the incident itself.

On January 27, the booking service was down for 36 minutes. People who tried to use it saw a blank page, and the help desk soon began to receive calls from across the region, which it answered as well as it could. The cause was a full disk. Wanjiru found the fault and restored the service. In all, 746 customers were affected. No data was lost. Off the subject, the choir is still looking for singers. We take every interruption seriously, and we are sorry for the trouble that this one caused to the people who rely on us.
Answer: la fymi ba dapopoligyfa fyki ly</failure></testcase>
</testsuite></testsuites>
