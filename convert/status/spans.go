package status

import "github.com/factkey/factkey/internal/lazy"

// span is a stretch of a message. The template escapes its text, whether or not it is code.
type span struct {
	Text   string
	IsCode bool
}

// codeOrData captures code between backticks. It passes over an error's excerpt and quoted values, which are the user's.
var codeOrData = lazy.Regexp(`(?m)^  \| .*|"(?:[^"\\\n]|\\.)*"|` + "\\B`([^`\n]+)`\\B")

func spansOf(message string) (spans []span) {
	done := 0
	for _, match := range codeOrData().FindAllStringSubmatchIndex(message, -1) {
		if from, to := match[2], match[3]; from >= 0 {
			spans = append(spans, span{Text: message[done:match[0]]}, span{Text: message[from:to], IsCode: true})
			done = match[1]
		}
	}
	return append(spans, span{Text: message[done:]})
}
