// Every view in one Chromium. `tests/view/browser.rs` makes the runs and starts this.

import "./profiles.js";
import "./timeline.js";
import "./samples.js";
import "./others.js";
