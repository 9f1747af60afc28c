package server

import (
	"context"
	"strings"

	"gopkg.in/natefinch/lumberjack.v2"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"davit.dev/davit/internal/controlplane"
)

func logToFile() {
	file := &lumberjack.Logger{Filename: controlplane.LogFile, MaxSize: 16, MaxBackups: 1}
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(file)))
	klog.SetLoggerWithOptions(logger, klog.WriteKlogBuffer(logger.GetSink().(textlogger.KlogBufferWriter).WriteKlogBuffer))

	handlers := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = []utilruntime.ErrorHandler{func(ctx context.Context, err error, message string, details ...any) {
		if quotesRequest(err) {
			return
		}
		for _, handle := range handlers {
			handle(ctx, err, message, details...)
		}
	}}
}

// quotesRequest tells the errors that the server both sends to a client and logs. They may quote a Secret.
func quotesRequest(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), "apiserver received an error that is not an metav1.Status")
}
