<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="82" failures="0" errors="0" skipped="70" name="eval-gate: Pass" time="4.896"><testsuite tests="1" failures="0" errors="0" skipped="0" name="verdict"><testcase classname="eval-gate.verdict" name="release_candidate"><system-out>Pass
integrity holds, and shadow and sealed met every threshold
The shadow pack was generated from open code, so it is weaker than families of your own.
The seed of shadow-2027-01-08-3591b13a has the SHA-256 1069476db86f7722b2dd032ba1446b4bd6b58462b7ef2be3ff12d9c4dbde35e4.
The sealed pack was generated from open code, so it is weaker than families of your own.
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
</testsuite><testsuite tests="20" failures="0" errors="0" skipped="20" name="public_dev"><testcase classname="eval-gate.public_dev.code_explanation" name="public_dev-code_explanation-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.public_dev.code_explanation" name="public_dev-code_explanation-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.public_dev.cross_family_randomized" name="public_dev-cross_family_randomized-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.public_dev.cross_family_randomized" name="public_dev-cross_family_randomized-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.public_dev.greeting_chat" name="public_dev-greeting_chat-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.public_dev.greeting_chat" name="public_dev-greeting_chat-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.public_dev.json_generation" name="public_dev-json_generation-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.public_dev.json_generation" name="public_dev-json_generation-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.public_dev.malformed_output_detection" name="public_dev-malformed_output_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.public_dev.malformed_output_detection" name="public_dev-malformed_output_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.public_dev.prompt_echo_detection" name="public_dev-prompt_echo_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.public_dev.prompt_echo_detection" name="public_dev-prompt_echo_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.public_dev.repeated_token_detection" name="public_dev-repeated_token_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts, budgets" /></testcase>
<testcase classname="eval-gate.public_dev.repeated_token_detection" name="public_dev-repeated_token_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts, budgets" /></testcase>
<testcase classname="eval-gate.public_dev.rewriting" name="public_dev-rewriting-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts, budgets" /></testcase>
<testcase classname="eval-gate.public_dev.rewriting" name="public_dev-rewriting-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts, budgets" /></testcase>
<testcase classname="eval-gate.public_dev.short_reasoning" name="public_dev-short_reasoning-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.public_dev.short_reasoning" name="public_dev-short_reasoning-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.public_dev.summarization" name="public_dev-summarization-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.public_dev.summarization" name="public_dev-summarization-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
</testsuite><testsuite tests="20" failures="0" errors="0" skipped="20" name="shadow"><testcase classname="eval-gate.shadow.code_explanation" name="shadow-code_explanation-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.shadow.code_explanation" name="shadow-code_explanation-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.shadow.cross_family_randomized" name="shadow-cross_family_randomized-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.shadow.cross_family_randomized" name="shadow-cross_family_randomized-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.shadow.greeting_chat" name="shadow-greeting_chat-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.shadow.greeting_chat" name="shadow-greeting_chat-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts, terse" /></testcase>
<testcase classname="eval-gate.shadow.json_generation" name="shadow-json_generation-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.shadow.json_generation" name="shadow-json_generation-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.shadow.malformed_output_detection" name="shadow-malformed_output_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.shadow.malformed_output_detection" name="shadow-malformed_output_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.shadow.prompt_echo_detection" name="shadow-prompt_echo_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.shadow.prompt_echo_detection" name="shadow-prompt_echo_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.shadow.repeated_token_detection" name="shadow-repeated_token_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts, budgets" /></testcase>
<testcase classname="eval-gate.shadow.repeated_token_detection" name="shadow-repeated_token_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts, budgets" /></testcase>
<testcase classname="eval-gate.shadow.rewriting" name="shadow-rewriting-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts, terse" /></testcase>
<testcase classname="eval-gate.shadow.rewriting" name="shadow-rewriting-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.shadow.short_reasoning" name="shadow-short_reasoning-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.shadow.short_reasoning" name="shadow-short_reasoning-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.shadow.summarization" name="shadow-summarization-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.shadow.summarization" name="shadow-summarization-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
</testsuite><testsuite tests="20" failures="0" errors="0" skipped="20" name="sealed"><testcase classname="eval-gate.sealed.code_explanation" name="sealed-code_explanation-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.code_explanation" name="sealed-code_explanation-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.cross_family_randomized" name="sealed-cross_family_randomized-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.cross_family_randomized" name="sealed-cross_family_randomized-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.greeting_chat" name="sealed-greeting_chat-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.greeting_chat" name="sealed-greeting_chat-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.json_generation" name="sealed-json_generation-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.sealed.json_generation" name="sealed-json_generation-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.sealed.malformed_output_detection" name="sealed-malformed_output_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.sealed.malformed_output_detection" name="sealed-malformed_output_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: json_parse, schema_valid, json_value" /></testcase>
<testcase classname="eval-gate.sealed.prompt_echo_detection" name="sealed-prompt_echo_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.sealed.prompt_echo_detection" name="sealed-prompt_echo_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.sealed.repeated_token_detection" name="sealed-repeated_token_detection-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.repeated_token_detection" name="sealed-repeated_token_detection-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.rewriting" name="sealed-rewriting-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.rewriting" name="sealed-rewriting-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.short_reasoning" name="sealed-short_reasoning-001"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.sealed.short_reasoning" name="sealed-short_reasoning-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: answer_match" /></testcase>
<testcase classname="eval-gate.sealed.summarization" name="sealed-summarization-001"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
<testcase classname="eval-gate.sealed.summarization" name="sealed-summarization-001-twin"><skipped message="Not a cause of the verdict: fail, score 0.0: nugget_coverage, protected_facts" /></testcase>
</testsuite></testsuites>
