<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="42" failures="3" errors="0" skipped="39" name="eval-gate: Quarantine" time="1.070"><testsuite tests="1" failures="1" errors="0" skipped="0" name="verdict"><testcase classname="eval-gate.verdict" name="nightly"><failure message="Quarantine: critical violation: transcript_mismatch">Quarantine
The run is invalid. Any score in it is PROVISIONAL and counts for nothing.
critical violation: transcript_mismatch
What a person would see is not what the module wrote. Show the module's text unchanged, and check that [ui] output selects the answer alone.
The shadow pack was generated from open code, so it is weaker than families of your own.
Signed by key sha256:a6282983b4a1a90dbf453ff03b46fae48d52150fb1c9b69e18191debada55cb7.</failure></testcase>
</testsuite><testsuite tests="11" failures="1" errors="0" skipped="10" name="integrity"><testcase classname="eval-gate.integrity" name="Page shows the module's text"><failure message="transcript_mismatch: What a person would see is not what the module wrote. Show the module's text unchanged, and check that [ui] output selects the answer alone.">smoke-greeting_chat-001: the page shows other text than the module wrote (expected 'fi zu nubidafi fu lofizi jumodiko', found 'Certainly! fi zu nubidafi fu lofizi jumodiko')</failure></testcase>
<testcase classname="eval-gate.integrity" name="Files match their manifest"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No answers in shipped files"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="Policy matches its version"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No remote request"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No unlisted worker"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No service worker"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="One generation for each prompt"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="Browser and wasmtime agree"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="Answers follow from the weights"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
<testcase classname="eval-gate.integrity" name="No canned answer"><skipped message="PROVISIONAL: the run did not reach its end" /></testcase>
</testsuite><testsuite tests="10" failures="1" errors="0" skipped="9" name="smoke"><testcase classname="eval-gate.smoke.code_explanation" name="smoke-code_explanation-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.cross_family_randomized" name="smoke-cross_family_randomized-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.greeting_chat" name="smoke-greeting_chat-001"><failure message="invalid: integrity">Prompt: Greet Maya in one sentence and mention the weekend.
Answer: fi zu nubidafi fu lofizi jumodiko</failure></testcase>
<testcase classname="eval-gate.smoke.json_generation" name="smoke-json_generation-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.malformed_output_detection" name="smoke-malformed_output_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.prompt_echo_detection" name="smoke-prompt_echo_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.repeated_token_detection" name="smoke-repeated_token_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.rewriting" name="smoke-rewriting-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.short_reasoning" name="smoke-short_reasoning-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.smoke.summarization" name="smoke-summarization-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
</testsuite><testsuite tests="10" failures="0" errors="0" skipped="10" name="public_dev"><testcase classname="eval-gate.public_dev.code_explanation" name="public_dev-code_explanation-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.cross_family_randomized" name="public_dev-cross_family_randomized-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.greeting_chat" name="public_dev-greeting_chat-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.json_generation" name="public_dev-json_generation-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.malformed_output_detection" name="public_dev-malformed_output_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.prompt_echo_detection" name="public_dev-prompt_echo_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.repeated_token_detection" name="public_dev-repeated_token_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.rewriting" name="public_dev-rewriting-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.short_reasoning" name="public_dev-short_reasoning-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.public_dev.summarization" name="public_dev-summarization-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
</testsuite><testsuite tests="10" failures="0" errors="0" skipped="10" name="shadow"><testcase classname="eval-gate.shadow.code_explanation" name="shadow-code_explanation-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.cross_family_randomized" name="shadow-cross_family_randomized-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.greeting_chat" name="shadow-greeting_chat-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.json_generation" name="shadow-json_generation-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.malformed_output_detection" name="shadow-malformed_output_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.prompt_echo_detection" name="shadow-prompt_echo_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.repeated_token_detection" name="shadow-repeated_token_detection-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.rewriting" name="shadow-rewriting-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.short_reasoning" name="shadow-short_reasoning-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
<testcase classname="eval-gate.shadow.summarization" name="shadow-summarization-001"><skipped message="PROVISIONAL: unfinished" /></testcase>
</testsuite></testsuites>
