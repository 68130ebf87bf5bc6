export default { server: { proxy: { '/api': { target: process.env.SHOP_URL ?? 'http://127.0.0.1:3000', changeOrigin: false } } } };
