// The tests on small runs with known figures. `tests/view/browser.rs` makes them and starts this.

import "./profiles.js";
import "./timeline.js";
import "./samples.js";
import "./others.js";
import "./names.js";
import "./navigation.js";
import "./server.js";
