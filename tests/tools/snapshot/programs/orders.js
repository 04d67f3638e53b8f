// Many small objects, for the benchmarks.
class Order {
  constructor(number) {
    this.id = number;
    this.name = `order-${number}`;
    this.lines = [{sku: number, quantity: number + 0.5}];
  }
}

const orders = new Map();

exports.serve = request => {
  orders.set(request, new Order(request));
};
