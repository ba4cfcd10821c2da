// Bare express, unbundled: it parses the body and answers.
import express from 'express';

const server = express()
  .post('/', express.json({ limit: '4mb' }), (_request, response) => response.status(204).end())
  .listen(Number(process.env.PORT), '127.0.0.1', () => console.log(JSON.stringify({ port: server.address().port })));
