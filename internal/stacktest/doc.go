// Package stacktest tests the two ways to get hongbao: "go install" from a clone,
// under CI=true, and the compose stack, under STACK_TEST=true.
//
// The stack runs on the images that docker-compose.yml names. The script
// .ci/compose points its variables at substitutes that need no registry.
package stacktest
