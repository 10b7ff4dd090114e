package gate

import (
	"context"
	"errors"
	"net/url"
	"strings"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	auth "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	envoytype "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"
)

// RegisterEnvoy serves the gate as Envoy's ext_authz v3.
func (g *Gate) RegisterEnvoy(s grpc.ServiceRegistrar) {
	auth.RegisterAuthorizationServer(s, envoyService{gate: g})
}

type envoyService struct {
	auth.UnimplementedAuthorizationServer
	gate *Gate
}

// Check never fails, and its status is OK for all but a stop: Envoy takes any
// other status for a denial, even with failure_mode_allow.
func (s envoyService) Check(ctx context.Context, r *auth.CheckRequest) (*auth.CheckResponse, error) {
	visitor := r.GetAttributes().GetRequest().GetHttp()
	q := question{method: visitor.GetMethod(), target: visitor.GetPath()}
	parameters := url.Values{}
	for name, value := range r.GetAttributes().GetContextExtensions() {
		switch name {
		case "filter":
			q.filter = value
		case "route":
			parameters[name] = strings.Fields(value)
		default:
			parameters.Set(name, value)
		}
	}
	if q.filter == "" {
		q.flaw = errors.New("the context_extensions of Envoy's route must name a filter")
	} else {
		q.rules, q.flaw = s.gate.cache.parse(parameters.Encode())
	}

	ruling := s.gate.decide(ctx, &q)
	verdict := ruling.verdict.String()
	response := &auth.CheckResponse{
		Status:          new(status.Status),
		HttpResponse:    &auth.CheckResponse_OkResponse{OkResponse: new(auth.OkHttpResponse)},
		DynamicMetadata: &structpb.Struct{Fields: map[string]*structpb.Value{"verdict": structpb.NewStringValue(verdict)}},
	}
	if ruling.status != 0 {
		response.Status.Code = int32(codes.PermissionDenied)
		response.HttpResponse = &auth.CheckResponse_DeniedResponse{DeniedResponse: &auth.DeniedHttpResponse{
			Status: &envoytype.HttpStatus{Code: envoytype.StatusCode(ruling.status)},
			Headers: []*core.HeaderValueOption{
				{Header: &core.HeaderValue{Key: verdictHeader, Value: verdict}},
				{Header: &core.HeaderValue{Key: "Cache-Control", Value: "no-store"}},
			},
		}}
	}
	return response, nil
}
