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
