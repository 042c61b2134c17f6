// Markup is written in `html` templates. What they interpolate becomes text or an attribute's
// value, never markup.

import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);
