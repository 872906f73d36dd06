// Drawing on a canvas in the layout's units, for both layers of the map.

export const LEVELS = 12; // of load, above idle
export const LANE_OFFSET = 0.21; // from a link's middle, in a switch's radii

/** `camera` has the `x`, `y` and `scale` of the layout in pixels, and `radius`, a switch's. */
export class Pen {
  constructor(context, network, { camera, colours, rem }) {
    Object.assign(this, { context, network, camera, colours, rem });
    this.pixel = 1 / camera.scale;
    this.unit = camera.radius / camera.scale;
    context.lineJoin = context.lineCap = "round";
    context.textAlign = "center";
    context.textBaseline = "middle";
    this.inLayout();
  }

  inLayout() {
    const { x, y, scale, density } = this.camera;
    this.context.setTransform(scale * density, 0, 0, scale * density, x * density, y * density);
  }

  sees([x, y], margin = 3 * this.camera.radius) {
    const { camera } = this, left = x * camera.scale + camera.x, top = y * camera.scale + camera.y;
    return left > -margin && top > -margin && left < camera.width + margin && top < camera.height + margin;
  }

  /** Hosts' links are drawn thinner where hosts are small. */
  gauge(link) {
    return Math.min(1, 1.45 * this.network.radius(this.network.links[link][1])) * this.unit;
  }

  /** The distances between which a lane is clear of its two nodes. */
  clear(lane, margin = 1.12) {
    const { network } = this, [from, to] = network.laneEnds(lane), reach = margin * this.unit;
    return [reach * network.radius(from), network.courses[lane >> 1].length - reach * network.radius(to)];
  }

  /** Where a lane's drops are marked: near its start, as its queue is. */
  queuePlace(lane) {
    const [from, to] = this.clear(lane);
    return this.network.courses[lane >> 1].at(from + 0.15 * (to - from), lane & 1, 0.6 * this.unit);
  }

  stroke(path, colour, width, { alpha = 1, dashes = [], cap = "round" } = {}) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width, globalAlpha: alpha, lineCap: cap });
    this.context.setLineDash(dashes);
    this.context.stroke(path);
    this.context.globalAlpha = 1;
  }

  fill(path, colour) {
    this.context.fillStyle = colour;
    this.context.fill(path);
  }

  /** Add a node's outline, `more` radii larger: a host is round, and a switch is square. */
  outline(node, more = 0, path = new Path2D()) {
    const [x, y] = this.network.points[node], radius = (this.network.radius(node) + more) * this.unit;
    const half = this.network.isHost(node) ? radius : 0.94 * radius;
    path.roundRect(x - half, y - half, 2 * half, 2 * half, this.network.isHost(node) ? half : 0.42 * half);
    return path;
  }

  cross([x, y], size) {
    const path = new Path2D();
    for (const side of [size, -size]) {
      path.moveTo(x - size, y - side);
      path.lineTo(x + size, y + side);
    }
    this.stroke(path, this.colours.map, 0.95 * size);
    this.stroke(path, this.colours.bad, 0.45 * size);
  }

  /** Text of `size` pixels, on a `pill` of that colour or with a `halo`, and `most` pixels wide. */
  text(text, [x, y], size, colour, { pill, halo, most, angle = 0, weight = 600, align = 0 } = {}) {
    const { context } = this;
    context.translate(x, y);
    context.scale(this.pixel, this.pixel);
    context.rotate(angle);
    context.font = `${weight} ${size}px ${this.colours.font}`;
    const width = pill || align ? context.measureText(text).width : 0;
    context.translate((align * width) / 2, 0);
    if (pill) {
      const path = new Path2D(), half = Math.max(0.72 * size, width / 2 + 0.4 * size);
      path.roundRect(-half, -0.72 * size, 2 * half, 1.44 * size, size);
      this.stroke(path, this.colours.map, 0.25 * size);
      this.fill(path, pill);
    }
    if (halo) {
      context.setLineDash([]);
      Object.assign(context, { strokeStyle: this.colours.map, lineWidth: 0.35 * size });
      context.strokeText(text, 0, 0.06 * size, most);
    }
    context.fillStyle = colour;
    context.fillText(text, 0, 0.06 * size, most);
    this.inLayout();
  }
}
