// Runs one script after another, of the same size, so that each may get the addresses of the last.
// Their `outer` and `inner` both end in the script's number. It needs --expose-gc.
'use strict';

for (let round = 10; round < 50; round++) {
  new Function(`
    function inner${round}(n) { return (n * 31 + 7) % 1009; }
    function outer${round}() {
      for (let n = 0, sum = 0; n < 3e6; n++) sum = inner${round}(sum);
    }
    outer${round}();`)();
  globalThis.gc();
}
