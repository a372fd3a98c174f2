// The user.js of each new Firefox profile. Firefox applies its automation defaults to preferences not set here.

// The page's user context uses the gate's proxy server. All other traffic gets an unresolvable proxy.
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "nowhere.invalid");
user_pref("network.proxy.http_port", 1);
user_pref("network.proxy.ssl", "nowhere.invalid");
user_pref("network.proxy.ssl_port", 1);
user_pref("network.proxy.allow_hijacking_localhost", true);
user_pref("network.proxy.testing_localhost_is_secure_when_hijacked", true);

// Disable everything that bypasses the proxy: failover, DNS lookups, QUIC, preconnect and UDP for WebRTC.
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.dns.disabled", true);
user_pref("network.dns.disablePrefetch", true);
user_pref("network.dns.native_https_query", false);
user_pref("network.trr.mode", 5);
user_pref("doh-rollout.disable-heuristics", true);
user_pref("network.http.http3.enable", false);
user_pref("network.http.speculative-parallel-limit", 0);
user_pref("network.preconnect", false);
user_pref("network.predictor.enabled", false);
user_pref("media.peerconnection.ice.proxy_only", true);
user_pref("media.peerconnection.ice.relay_only", true);
user_pref("media.peerconnection.ice.obfuscate_host_addresses", false);

// Background services.
user_pref("app.update.disabledForTesting", true);
user_pref("app.update.auto", false);
user_pref("app.normandy.enabled", false);
user_pref("app.shield.optoutstudies.enabled", false);
user_pref("extensions.update.enabled", false);
user_pref("extensions.systemAddon.update.enabled", false);
user_pref("extensions.blocklist.enabled", false);
user_pref("extensions.getAddons.cache.enabled", false);
user_pref("media.gmp-manager.updateEnabled", false);
user_pref("browser.search.update", false);
user_pref("browser.region.update.enabled", false);
user_pref("browser.region.network.url", "");
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("datareporting.usage.uploadEnabled", false);
user_pref("toolkit.telemetry.enabled", false);
user_pref("toolkit.telemetry.unified", false);
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("browser.safebrowsing.malware.enabled", false);
user_pref("browser.safebrowsing.phishing.enabled", false);
user_pref("browser.safebrowsing.downloads.enabled", false);
user_pref("browser.safebrowsing.blockedURIs.enabled", false);
user_pref("browser.safebrowsing.update.enabled", false);
user_pref("security.OCSP.enabled", 0);
user_pref("dom.push.connection.enabled", false);
user_pref("identity.fxaccounts.enabled", false);

// Browser-initiated requests that would be attributed to the page.
user_pref("browser.chrome.site_icons", false);
user_pref("browser.fixup.alternate.enabled", false);
user_pref("dom.security.https_first", false);
user_pref("keyword.enabled", false);

// A call that starts in baseline-compiled code never tiers up, and runs at half the speed.
user_pref("javascript.options.wasm_baselinejit", false);

// Startup work that a headless window does not need.
user_pref("browser.startup.page", 0);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.newtab.preload", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);

// A prompt may be secret, so keep page content out of the profile and the log.
user_pref("browser.cache.disk.enable", false);
user_pref("browser.formfill.enable", false);
user_pref("browser.sessionstore.privacy_level", 2);
user_pref("places.history.enabled", false);
user_pref("browser.dom.window.dump.enabled", false);

// Emulate a desktop with a mouse, where a pop-up does not move the page to the background.
user_pref("ui.primaryPointerCapabilities", 6);
user_pref("ui.allPointerCapabilities", 6);
user_pref("browser.tabs.loadDivertedInBackground", true);
user_pref("media.volume_scale", "0.0");

// Only Firefox disables `<a ping>` by default. Enabled, the request is blocked and recorded as in Chrome.
user_pref("browser.send_pings", true);
