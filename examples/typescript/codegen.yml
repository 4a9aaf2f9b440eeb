# Outside this repository, point at a copy of the schema or at a server's /graphql with an Authorization header.
schema: ../../schema.graphqls
documents: src/operations.graphql
generates:
  src/generated.ts:
    plugins: [typescript-operations, typed-document-node]
    config:
      useTypeImports: true
      strictScalars: true
      scalars: { DateTime: string, Long: number, JSON: unknown }
