version: v2
plugins:
  - local: protoc-gen-go
    out: proto
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: proto
    opt: paths=source_relative
  - local: protoc-gen-go-vtproto
    out: proto
    opt:
      - paths=source_relative
      - features=marshal+unmarshal+unmarshal_unsafe+size+pool+clone
      - pool=github.com/bloomery-dev/bloomery/proto/bloomery/v1.CheckRequest
      - pool=github.com/bloomery-dev/bloomery/proto/bloomery/v1.CheckResponse
      - pool=github.com/bloomery-dev/bloomery/proto/bloomery/v1.CheckStreamRequest
      - pool=github.com/bloomery-dev/bloomery/proto/bloomery/v1.CheckStreamResponse
      - pool=github.com/bloomery-dev/bloomery/proto/bloomery/v1.AddRequest
      - pool=github.com/bloomery-dev/bloomery/proto/bloomery/v1.AddStreamRequest
      - pool=github.com/bloomery-dev/bloomery/proto/bloomery/v1.RemoveRequest
      - pool=github.com/bloomery-dev/bloomery/proto/bloomery/v1.RemoveStreamRequest
  - local: protoc-gen-grpc-gateway
    out: api/web/routes
    strategy: all
    opt:
      - paths=source_relative
      - standalone=true
      - grpc_api_configuration=api/web/routes/http.yaml
  - local: protoc-gen-openapiv2
    out: api/web/routes
    strategy: all
    types: [bloomery.v1.FilterService, bloomery.v1.ClusterService]
    opt:
      - grpc_api_configuration=api/web/routes/http.yaml
      - openapi_configuration=api/web/routes/openapi.yaml
      - allow_merge=true
      - merge_file_name=openapi
      - json_names_for_fields=false
