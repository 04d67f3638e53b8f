// The layout of a treemap.
"use strict";

// Lays rows along the shorter side, each as long as that makes its boxes squarer.
// What is left over is the parent's own size, and its children that are too small to list.
function squarify(parent, {x, y, width, height}) {
  const scale = width * height / parent.size, boxes = [], children = parent.children;
  for (let first = 0; first < children.length && width >= 1 && height >= 1;) {
    const isColumn = width >= height, side = isColumn ? height : width;
    let end = first, area = 0, worst = Infinity;
    for (; end < children.length; end++) {
      const least = children[end].size * scale, thickness = (area + least) / side;
      const next = Math.max(children[first].size * scale / thickness ** 2, thickness ** 2 / least);
      if (next > worst) break;
      worst = next;
      area += least;
    }
    const thickness = area / side;
    for (let along = 0; first < end; first++) {
      const length = children[first].size * scale / thickness;
      boxes.push([children[first], isColumn ? {x, y: y + along, width: thickness, height: length}
                                            : {x: x + along, y, width: length, height: thickness}]);
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}
