// Laying out a small graph. The same graph always gets the same layout.

const ROUNDS = 120;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
// Room for one node and its label, in pixels.
const ROOM = { x: 128, y: 62 };

/** The position of each of `count` nodes within the box. `links` are pairs of their indexes. */
export function layOut(count, links, box) {
  const points = Array.from({ length: count }, (_, index) => ({
    x: Math.sqrt(index) * Math.cos(index * GOLDEN_ANGLE),
    y: Math.sqrt(index) * Math.sin(index * GOLDEN_ANGLE),
  }));
  relax(points, hopsBetween(count, links));
  turnLongSideAcross(points);
  stretch(points, box);
  separate(points, box);
  return points;
}

/** Floyd and Warshall's shortest paths. Nodes with no path between them are Infinity apart. */
function hopsBetween(count, links) {
  const hops = Array.from({ length: count }, () => Array(count).fill(Infinity));
  for (const [a, b] of links) hops[a][b] = hops[b][a] = 1;
  for (const via of hops.keys()) {
    for (const row of hops) {
      for (const to of hops.keys()) row[to] = Math.min(row[to], row[via] + hops[via][to]);
    }
  }
  return hops;
}

function* pairs(points) {
  for (let a = 0; a < points.length; a++) for (let b = 0; b < a; b++) yield [a, b];
}

/** Move each pair toward its distance in hops, less each round. Unconnected nodes stay near. */
function relax(points, hops) {
  const strangers = { nearest: 1.1, furthest: 1 + Math.sqrt(points.length) * 0.7 };
  for (let round = 0; round < ROUNDS; round++) {
    const rate = 8 * 0.95 ** round;
    for (const [a, b] of pairs(points)) {
      const [p, q] = [points[a], points[b]];
      const distance = Math.hypot(p.x - q.x, p.y - q.y) || 1e-6;
      const loose = Math.min(Math.max(distance, strangers.nearest), strangers.furthest);
      const wanted = Number.isFinite(hops[a][b]) ? hops[a][b] : loose;
      const share = (Math.min(rate / wanted ** 2, 1) * (distance - wanted)) / distance / 2;
      for (const axis of ["x", "y"]) {
        const step = (p[axis] - q[axis]) * share;
        p[axis] -= step;
        q[axis] += step;
      }
    }
  }
}

function turnLongSideAcross(points) {
  const mean = (of) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [x, y] = [mean((p) => p.x), mean((p) => p.y)];
  const covariance = mean((p) => (p.x - x) * (p.y - y));
  const angle =
    Math.atan2(
      2 * covariance,
      mean((p) => (p.x - x) ** 2 - (p.y - y) ** 2),
    ) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (const p of points) [p.x, p.y] = [p.x * cos + p.y * sin, p.y * cos - p.x * sin];
}

/** Fill the box, but keep a graph of two or three nodes together in its middle. */
function stretch(points, box) {
  for (const axis of ["x", "y"]) {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const scale = Math.min(box[axis] / (high - low), ROOM[axis] * 2.2);
    for (const point of points)
      point[axis] = box[axis] / 2 + (point[axis] - (low + high) / 2) * scale;
  }
}

/** Push apart the nodes whose labels would overlap, along the axis that needs less. */
function separate(points, box) {
  for (let round = 0; round < ROUNDS; round++) {
    for (const [a, b] of pairs(points)) {
      const [p, q] = [points[a], points[b]];
      const overlap = (axis) => ROOM[axis] - Math.abs(p[axis] - q[axis]);
      if (overlap("x") <= 0 || overlap("y") <= 0) continue;

      const axis = overlap("x") / ROOM.x < overlap("y") / ROOM.y ? "x" : "y";
      const step = (overlap(axis) / 2) * (p[axis] < q[axis] ? -1 : 1);
      p[axis] = Math.min(Math.max(p[axis] + step, 0), box[axis]);
      q[axis] = Math.min(Math.max(q[axis] - step, 0), box[axis]);
    }
  }
}
