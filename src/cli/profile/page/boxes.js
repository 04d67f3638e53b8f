// What the graph's boxes stand for. The tree has a node for each line of a function, and a box merges all the calls of
// one function from one place. A box's children are found only when it is wide enough to be drawn.
//
// A graph starts from the root or from all calls of one function, and grows toward callees or toward callers. Each box
// has `nodes`, and beside them the `sources`, which are the nodes whose time it shows. Toward callees the two are the same.
// Toward callers, the sources stay the calls from which the graph started.
"use strict";

const NO_FUNCTION = -1;

const makeBox = (parent, number) => ({parent, function: number, depth: parent ? parent.depth + 1 : 0, time: 0, nodes: [],
                                      sources: null, children: null});

class Boxes {
  constructor(times, number, isTowardCallers) {
    Object.assign(this, {times, isTowardCallers, top: makeBox(null, number)});
    const nodes = number === NO_FUNCTION ? [0] : outermostCalls(times, each => each === number);
    Object.assign(this.top, {nodes, sources: nodes, time: nodes.reduce((sum, node) => sum + times.total[node], 0)});
  }

  // The widest first.
  childrenOf(box) {
    if (box.children) return box.children;
    const found = new Map(), {total} = this.times;
    const addCall = (node, source) => {
      const number = functionOf(node);
      let child = found.get(number);
      if (!child) {
        found.set(number, child = makeBox(box, number));
        child.sources = this.isTowardCallers ? [] : child.nodes;
      }
      child.time += total[source];
      child.nodes.push(node);
      if (this.isTowardCallers) child.sources.push(source);
    };
    box.nodes.forEach((node, index) => {
      if (!this.isTowardCallers) {
        for (let child = firstChild[node]; child; child = nextSibling[child]) if (total[child]) addCall(child, child);
      } else if (parentOf[node]) {
        addCall(parentOf[node], box.sources[index]);
      }
    });
    return box.children = [...found.values()].sort((one, other) => other.time - one.time || one.function - other.function);
  }

  // A box is known by its depth and any one of its sources. This gives it, or the nearest that has time in these threads.
  find(source, depth) {
    const path = [];
    let node = source < NODES ? source : 0;
    for (; node && path.length < depth + this.isTowardCallers; node = parentOf[node]) path.push(functionOf(node));
    let box = this.top;
    for (const number of this.isTowardCallers ? path.slice(1) : path.reverse()) {
      const child = this.childrenOf(box).find(each => each.function === number);
      if (!child) break;
      box = child;
    }
    return box;
  }

  // A box's time, split by what `keyOf` gives for a frame: [key, time], the largest first.
  split(box, keyOf) {
    const sums = new Map();
    box.nodes.forEach((node, index) => {
      const key = keyOf(frameOf[node]);
      sums.set(key, (sums.get(key) ?? 0) + this.times.total[box.sources[index]]);
    });
    return [...sums].sort((one, other) => other[1] - one[1]);
  }

  kindsOf(box) {
    return box.kinds ??= this.split(box, frame => findings.kinds[frameKind[frame]]);
  }
}

const nameOf = box => box.function === NO_FUNCTION ? "All" : functions[box.function].function;
const fileOf = number => functions[number].file ?? functions[number].module ?? "";
const baseNameOf = number => fileOf(number).split("/").pop();

// A box shows the start of its label, so that has to tell it from its neighbours. A name from C++ or Rust loses its result's
// type and all but its innermost scope, and a name such as "<module>" gains its file.
function labelOf(box) {
  const name = nameOf(box), {short_name: short, language} = functions[box.function] ?? {};
  if (/^<\w+>$/.test(name)) return `${name} ${baseNameOf(box.function)}`;
  if (language !== "native" || !name.includes("::") || name.startsWith("<")) return name;
  const bare = short.replace(/(::)?<[^<>]{0,3}>|(?<!operator)\([^()]{0,3}\)( const)?| \[clone [^\]]*\]/g, "");
  return bare.split("::").filter(Boolean).slice(-2).join("::").replace(/^.* (?=\S+::)/, "") || name;
}
