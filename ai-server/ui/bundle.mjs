// Bundles the source directory in argv[2] into ./dist, with the packages in ./node_modules.
import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

/** esbuild does not minify CSS in template literals. */
const minifyCss = source => source.replace(/(?<=css`)[^`]+(?=`)/g, css => css.replace(/\s*([{};,])\s+/g, '$1').replace(/: /g, ':'));
const minifyCssPlugin = {
  name: 'minify-css',
  setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, ({ path }) => ({ contents: minifyCss(readFileSync(path, 'utf8')), loader: 'ts' })),
};

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: [join(process.argv[2], 'ai.ts')],
  nodePaths: [resolve('node_modules')],
  tsconfigRaw: { compilerOptions: { experimentalDecorators: true, useDefineForClassFields: false } },
  plugins: [minifyCssPlugin],
  outdir: 'dist',
  bundle: true,
  splitting: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
});
for (const name of readdirSync('dist')) {
  writeFileSync(`dist/${name}.gz`, gzipSync(readFileSync(`dist/${name}`), { level: 9 }));
}
