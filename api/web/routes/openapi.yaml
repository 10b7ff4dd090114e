# What the OpenAPI file says beside the protos. The files are merged under the first one's options.
openapiOptions:
  file:
    - file: bloomery/v1/cluster.proto
      option:
        info:
          title: Bloomery
          version: v1
          description: Named Bloom filters. Treat every error of a check as "maybe".
