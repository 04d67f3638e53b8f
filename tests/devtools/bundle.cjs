// Bundles DevTools' heap snapshot engine into engine.mjs. Run it where the packages are installed.
const {createRequire} = require('node:module');
const esbuild = createRequire(`${process.cwd()}/`)('esbuild');

const worker = './node_modules/chrome-devtools-frontend/front_end/entrypoints/heap_snapshot_worker';
const entry = `export {HeapSnapshotLoader} from '${worker}/HeapSnapshotLoader.ts';
               export {SecondaryInitManager} from '${worker}/HeapSnapshot.ts';`;

// DevTools' own build generates locales.js, so the package lacks it.
const locales = `export const LOCALES = ['en-US'], BUNDLED_LOCALES = LOCALES,
                 DEFAULT_LOCALE = 'en-US', REMOTE_FETCH_PATTERN = '', LOCAL_FETCH_PATTERN = '';`;
const englishOnly = {
  name: 'english-only',
  setup(build) {
    build.onResolve({filter: /^\.\/locales\.js$/}, ({path}) => ({path, namespace: 'locales'}));
    build.onLoad({filter: /./, namespace: 'locales'}, () => ({contents: locales}));
  },
};

esbuild.build({
  stdin: {contents: entry, resolveDir: process.cwd()},
  outfile: 'engine.mjs',
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: `node${process.versions.node}`,
  plugins: [englishOnly],
  logLevel: 'error',
}).catch(() => process.exit(1));
