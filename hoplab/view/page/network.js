// The network's parts, their names and their geometry.
//
// Nodes are the switches and then the hosts. A part is `{node}` or `{link}`. Link i has the
// lanes 2i, from its first end to its second, and 2i + 1 back.

export class Network {
  constructor(scene) {
    Object.assign(this, scene);
    this.hosts = this.names.length - this.switches;
    this.linksAt = this.names.map(() => []);
    this.links.forEach((ends, link) => ends.forEach((node) => this.linksAt[node].push(link)));
    if (!this.drawing) return;
    this.points = this.drawing.points;
    this.courses = this.links.map(
      (ends, link) => new Course(this.drawing.bows[link] ?? ends.map((end) => this.points[end])),
    );
  }

  isHost = (node) => node >= this.switches;
  hostName = (host) => this.names[this.switches + host];
  across = (link, node) => this.links[link].find((end) => end !== node);
  radius = (node) => (this.isHost(node) ? this.drawing.host_radius : 1);
  linkBetween = (a, b) => this.linksAt[a].find((link) => this.across(link, a) === b);

  /** The node that a lane leaves, and the one that it enters. */
  laneEnds = (lane) => [this.links[lane >> 1][lane & 1], this.links[lane >> 1][1 - (lane & 1)]];
  laneName = (lane) => this.laneEnds(lane).map((node) => this.names[node]).join(" → ");

  /** The lanes along a path of nodes, without the steps that are no link. */
  lanesOf(path) {
    return path.slice(1).flatMap((node, step) => {
      const link = this.linkBetween(path[step], node);
      return link === undefined ? [] : [2 * link + (this.links[link][0] === node ? 1 : 0)];
    });
  }

  /** The hosts on a switch, or the host itself, as nodes. */
  hostsAt(node) {
    if (this.isHost(node)) return [node];
    return this.linksAt[node].map((link) => this.across(link, node)).filter(this.isHost);
  }

  title({ node, link }) {
    if (node !== undefined) return `${this.isHost(node) ? "Host" : "Switch"} ${this.names[node]}`;
    return `Link ${this.links[link].map((end) => this.names[end]).join("–")}`;
  }

  /** A node's address, unless it only repeats its number or its name. */
  address(node) {
    const address = this.addresses[node];
    return address === String(node) || address === this.names[node] ? null : address;
  }

  /** The node with this name, address or number; undefined if there is none. */
  nodeCalled(text, first = 0) {
    const plain = (name) => name.replace(/[()\s]/g, "").toLowerCase();
    for (const same of [(name) => name === text.trim(), (name) => plain(name) === plain(text)]) {
      for (const names of [this.names, this.addresses]) {
        const found = names.slice(first).findIndex(same);
        if (found >= 0) return first + found;
      }
    }
    const count = first ? this.hosts : this.switches;
    return /^\s*\d+\s*$/.test(text) && Number(text) < count ? first + Number(text) : undefined;
  }

  /** The part that a user means by `s3`, `h3`, an address or `s0-s1`. */
  find(text) {
    const node = this.nodeCalled(text);
    if (node !== undefined) return { node };
    for (const { index } of text.matchAll(/[-–\s]/g)) {
      const [a, b] = [text.slice(0, index), text.slice(index + 1)].map((end) => this.nodeCalled(end));
      const link = a === undefined ? undefined : this.linkBetween(a, b);
      if (link !== undefined) return { link };
    }
    return null;
  }

  /** Whether a part itself has failed. A host's link fails as its host. */
  hasFailed({ node, link }, dead) {
    if (node !== undefined) return dead.nodes.includes(node);
    const far = this.links[link][1];
    return this.isHost(far) ? dead.nodes.includes(far) : dead.links.includes(link);
  }

  /** The links that carry nothing: the failed ones, and those of dead nodes. */
  deadLinks = (dead) => new Set([...dead.links, ...dead.nodes.flatMap((node) => this.linksAt[node])]);

  place = ({ node, link }) => (node === undefined ? this.courses[link].middle() : this.points[node]);
}

/** A link's line. Distances along it are in the layout's units. */
class Course {
  constructor(points) {
    this.points = points;
    this.marks = [0];
    points.slice(1).forEach(([x, y], n) => this.marks.push(this.marks[n] + Math.hypot(x - points[n][0], y - points[n][1])));
    this.length = this.marks.at(-1);
  }

  /** `[x, y, dx, dy]` at a distance from the start, or from the end if `back`; `aside` is to the right. */
  at(distance, back = 0, aside = 0) {
    const { points, marks } = this, along = back ? this.length - distance : distance;
    let n = 1;
    while (n < marks.length - 1 && marks[n] < along) n++;
    const from = points[n - 1], to = points[n], span = marks[n] - marks[n - 1] || 1;
    const dx = (to[0] - from[0]) / span, dy = (to[1] - from[1]) / span, rest = along - marks[n - 1];
    const sign = back ? -1 : 1;
    return [from[0] + dx * rest - sign * dy * aside, from[1] + dy * rest + sign * dx * aside, sign * dx, sign * dy];
  }

  middle = () => this.at(this.length / 2);

  /** Add the stretch between two distances to a canvas's path. */
  addTo(path, from = 0, to = this.length, back = 0, aside = 0) {
    const marks = back ? this.marks.map((mark) => this.length - mark).reverse() : this.marks;
    path.moveTo(...this.at(from, back, aside).slice(0, 2));
    for (const mark of [...marks.filter((each) => each > from && each < to), to]) {
      const [x, y] = this.at(mark, back, aside);
      path.lineTo(x, y);
    }
  }

  distanceTo(x, y) {
    let least = Infinity;
    for (let n = 1; n < this.points.length; n++) {
      const from = this.points[n - 1], to = this.points[n];
      const dx = to[0] - from[0], dy = to[1] - from[1], px = x - from[0], py = y - from[1];
      const share = Math.max(0, Math.min(1, (px * dx + py * dy) / (dx * dx + dy * dy)));
      least = Math.min(least, (px - share * dx) ** 2 + (py - share * dy) ** 2);
    }
    return Math.sqrt(least);
  }
}
