// The tests on real runs of the examples. `tests/view/browser.rs` records them and starts this.

import "./figures.js";
import "./links.js";
import "./resources.js";
import "./walk.js";
