package web

import (
	"errors"
	"fmt"
	"time"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

func (s *server) claim(c *gin.Context) error {
	var request api.ClaimRequest
	if err := httpserve.ReadJSON(c.Request, &request); err != nil {
		return err
	}
	terms, err := s.Teller.Terms(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	results := make([]envelope.Result, 1)
	if results[0], err = admit(terms, &request); err != nil {
		return err
	}
	if err := s.pay(c, terms, results); err != nil {
		return err
	}
	return reply(c, new(new(api.ClaimFormatter).Result(&results[0])))
}

// admit cleans a claim, and checks its passphrase.
func admit(terms *envelope.Terms, request *api.ClaimRequest) (result envelope.Result, err error) {
	if result.User, err = terms.Spelling.User(request.User); err != nil {
		return result, err
	}
	if result.Name, err = envelope.CleanText("name", request.Name, envelope.MaxNameChars); err != nil {
		return result, err
	}
	return result, checkPassphrase(terms, request.Passphrase)
}

func (s *server) claimBatch(c *gin.Context) error {
	var request api.BatchRequest
	if err := httpserve.ReadJSON(c.Request, &request); err != nil {
		return err
	}
	if len(request.Users) == 0 {
		return envelope.Invalid("users", `is required; send a list of ids, such as ["u1", "u2"]`)
	}
	if len(request.Users) > api.MaxBatchUsers {
		return api.NewProblem(api.TooLarge, "users: %d are over the limit of %d in a batch; split it",
			len(request.Users), api.MaxBatchUsers)
	}
	terms, err := s.Teller.Terms(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	results := make([]envelope.Result, len(request.Users))
	for i, user := range request.Users {
		results[i].User, err = terms.Spelling.User(user)
		if invalid, ok := errors.AsType[*envelope.FieldError](err); ok {
			return &envelope.FieldError{Field: fmt.Sprintf("users[%d]", i), Problem: invalid.Problem}
		}
	}
	if err := checkPassphrase(terms, request.Passphrase); err != nil {
		return err
	}
	if err := s.pay(c, terms, results); err != nil {
		return err
	}
	var formatter api.ClaimFormatter
	batch := api.BatchReply{Results: make([]api.Result, len(results))}
	for i := range results {
		batch.Results[i] = formatter.Result(&results[i])
	}
	return reply(c, &batch)
}

func (s *server) pay(c *gin.Context, terms *envelope.Terms, results []envelope.Result) error {
	ctx, started := c.Request.Context(), time.Now()
	if err := s.Teller.Pay(ctx, terms, results); err != nil {
		return err
	}
	s.Metrics.answered(results, time.Since(started))
	return nil
}

func checkPassphrase(terms *envelope.Terms, passphrase string) error {
	opens, err := terms.OpensWith(passphrase)
	if err == nil && !opens {
		return api.NewProblem(api.WrongPassphrase,
			"passphrase: this envelope opens only with the one that its sender chose; ask them for it")
	}
	return err
}
