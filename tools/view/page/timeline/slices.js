// Draws the calls. Those too short for a box of their own are summed up for each pixel, which is
// far cheaper than drawing a rectangle for each.

import { colourOf } from "#colours";
import { matches } from "#search";
import { state } from "#state";
import { COUNT, END, FIELDS, IDLE, KIND, seek, START } from "#timeline/marks";
import { GUTTER, labelOf, pixelOf, ROW } from "#timeline/scene";
import { labelBox, themeColour } from "#ui/canvas";

/** The narrowest box, in pixels. */
const MIN_BOX_WIDTH = 3;
/** The opacity of a pixel that calls barely cover, and of calls that do not match the search. */
const [MIN_OPACITY, DIMMED] = [0.4, 0.2];

export class SlicePainter {
  /** @type {{name: string, of: string, colour: string, rgb: number, opacity: number, selected: boolean}[]} */
  #styles = [];

  /**
   * @param {import("#ui/canvas").Context} ctx
   * @param {import("#timeline/scene").Scene} scene
   */
  constructor(ctx, scene) {
    this.ctx = ctx;
    this.scene = scene;
    this.width = Math.max(1, Math.floor(scene.width - GUTTER));
    this.covered = new Float32Array(this.width);
    this.heaviest = new Float32Array(this.width);
    this.kinds = new Uint32Array(this.width);
    this.image = new ImageData(this.width, 1);
    this.line = new OffscreenCanvas(this.width, 1);
    this.outline = themeColour("text");
  }

  /** @param {number} kind */
  style(kind) {
    if (!this.#styles[kind]) {
      const { name, function: of } = labelOf(this.scene.outline, kind);
      const colour = colourOf(of);
      const [rgb, opacity] = [Number.parseInt(colour.slice(1), 16), matches(name) ? 1 : DIMMED];
      this.#styles[kind] = { name, of, colour, rgb, opacity, selected: of === state.fn };
    }
    return this.#styles[kind];
  }

  /**
   * @param {Float64Array} row
   * @param {number} y
   * @param {boolean} labelled
   */
  paint(row, y, labelled) {
    const [{ from, to }, pixel] = [this.scene, pixelOf(this.scene)];
    let hasShortCalls = false;
    for (let at = seek(row, from); row[at + START] <= to; at += FIELDS) {
      const left = Math.max(0, (row[at + START] - from) / pixel);
      const right = Math.min(this.width, (row[at + END] - from) / pixel);
      if (right - left >= MIN_BOX_WIDTH && row[at + COUNT] === 1) {
        this.box(row[at + KIND], GUTTER + left, y, right - left, labelled);
      } else {
        const busy = 1 - row[at + IDLE] / (row[at + END] - row[at + START] || 1);
        this.addShortCall(row[at + KIND], left, right, busy);
        hasShortCalls = true;
      }
    }
    if (hasShortCalls) this.paintShortCalls(y);
  }

  /** @type {(kind: number, x: number, y: number, width: number, labelled: boolean) => void} */
  box(kind, x, y, width, labelled) {
    const [{ ctx }, { name, of, colour, opacity, selected }] = [this, this.style(kind)];
    ctx.globalAlpha = opacity;
    ctx.fillStyle = colour;
    ctx.fillRect(x, y, width - 0.6, ROW - 1);
    if (labelled) labelBox(ctx, name, x, y + (ROW - 1) / 2, width, of);
    ctx.globalAlpha = 1;
    if (selected) {
      ctx.fillStyle = this.outline;
      ctx.fillRect(x, y + ROW - 3, width - 0.6, 2);
    }
  }

  /** @type {(kind: number, left: number, right: number, busy: number) => void} */
  addShortCall(kind, left, right, busy) {
    const last = Math.max(Math.floor(left), Math.ceil(right) - 1);
    for (let x = Math.floor(left); x <= last && x < this.width; x++) {
      const weight = (Math.min(right, x + 1) - Math.max(left, x)) * busy + 1e-6;
      this.covered[x] += weight;
      if (weight > this.heaviest[x]) {
        this.heaviest[x] = weight;
        this.kinds[x] = kind;
      }
    }
  }

  /** @param {number} y */
  paintShortCalls(y) {
    const { ctx, covered } = this;
    const pixels = new DataView(this.image.data.fill(0).buffer);
    ctx.fillStyle = this.outline;
    const selected = new Path2D();
    for (let x = 0; x < this.width; x++) {
      if (covered[x] === 0) continue;
      const style = this.style(this.kinds[x]);
      const opacity = style.opacity * (MIN_OPACITY + (1 - MIN_OPACITY) * Math.min(1, covered[x]));
      pixels.setUint32(4 * x, (style.rgb << 8) | (opacity * 255));
      if (style.selected) selected.rect(GUTTER + x, y + ROW - 3, 1, 2);
    }
    this.line.getContext("2d")?.putImageData(this.image, 0, 0);
    ctx.imageSmoothingEnabled = false;
    ctx.drawImage(this.line, GUTTER, y, this.width, ROW - 1);
    ctx.fill(selected);
    covered.fill(0);
    this.heaviest.fill(0);
  }
}
